import pytest

from wikimem.text.language import foreign_share

ENGLISH = "The pump was built in the spring, and it has run at the mill for years."


@pytest.mark.parametrize(
    "text",
    [
        "水泵是在春天建成的，已经在磨坊运行了很多年。",
        "用 Transformer 训练 policy 的时候，batch size 不能太大。",
        "ポンプは春に作られ、何年も動いています。",
        "펌프는 봄에 만들어져 여러 해 동안 작동했습니다.",
        "Насос построили весной, и он работает уже много лет.",
        "تم بناء المضخة في الربيع وهي تعمل منذ سنوات",
        "पंप वसंत में बनाया गया था और कई सालों से चल रहा है",
        "ปั๊มถูกสร้างขึ้นในฤดูใบไม้ผลิ",
        "Die Pumpe wurde im Frühling gebaut und ist seit Jahren in der Mühle.",
        "La pompe a été construite au printemps et tourne depuis des années.",
        "La bomba se construyó en primavera y funciona desde hace años.",
        "De pomp is in het voorjaar gebouwd en draait al jaren.",
        "Pompa została zbudowana wiosną i działa od lat.",
        "Pumppu rakennettiin keväällä, ja se on käynyt vuosia.",
        "Máy bơm được chế tạo vào mùa xuân và đã chạy nhiều năm.",
    ],
)
def test_prose_in_another_language_is_foreign(text):
    assert foreign_share([text]) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Ludwig van Beethoven, Leonardo da Vinci, Charles de Gaulle",
        "Tokyo (東京) is the capital, and Moscow (Москва) is the other.",
        "We had a crème brûlée at the café on the way to the station.",
        "let de = se.des(le_bytes); en.la = un_zip(der);",
        "kubernetes, docker, terraform, observability",
        "See https://example.de/la/en/und for more",
        "α = β + γ · δ / ε",
    ],
)
def test_names_code_and_terms_are_not_foreign(text):
    assert foreign_share([ENGLISH, text]) == 0


def test_the_share_follows_the_amount_of_text():
    german = "Die Pumpe wurde im Frühling gebaut und ist seit Jahren in der Mühle."
    assert foreign_share([ENGLISH] * 99 + [german]) < 0.02
    assert 0.05 < foreign_share([ENGLISH] * 85 + [german] * 15) < 0.25


def test_no_prose_is_no_foreign_prose():
    assert foreign_share([]) == foreign_share(["", "1 2 3"]) == 0
