"""Everyday text, to keep a model from forgetting and to measure how much it still does.

All of it is model-written. The anchors are trained on, with the base model's own predictions as
targets. The checks are held out.
"""


def _pairs(table: str) -> tuple[tuple[str, str], ...]:
    """Parse lines of `question|answer`."""
    return tuple((a, b) for a, _, b in (row.partition("|") for row in table.strip().splitlines()))


ANCHORS = _pairs("""
Where was Mozart born?|Mozart was born in Salzburg, Austria.
Who wrote Pride and Prejudice?|Pride and Prejudice was written by Jane Austen.
What is the capital of Canada?|The capital of Canada is Ottawa.
When did the Berlin Wall fall?|The Berlin Wall fell in 1989.
How many days are in a week?|There are seven days in a week.
Who founded Amazon?|Amazon was founded by Jeff Bezos in 1994.
Which instrument did Chopin play?|Chopin played the piano.
What do bees make?|Bees make honey and wax.
Where do penguins live?|Penguins live in the Southern Hemisphere.
What is the currency of India?|The currency of India is the Indian rupee.
Which port does SSH use?|SSH uses port 22 by default.
What is the tallest animal?|The tallest animal is the giraffe.
Do you know who invented the light bulb?|Thomas Edison is credited with the light bulb.
What does a plumber do?|A plumber installs and repairs pipes.
In which country is Mount Fuji?|Mount Fuji is in Japan.
What is bread made of?|Bread is made of flour, water and yeast.
What colour is a ripe lemon?|A ripe lemon is yellow.
Why do leaves fall in autumn?|Trees shed their leaves to save water.
What is 6 times 7?|6 times 7 is 42.
Tell me about the Moon.|The Moon is the Earth's only natural satellite.
Hello, how are you?|I'm doing well, thank you. How can I help?
Write a line about rain.|The rain taps softly on the window.
How do I boil an egg?|To boil an egg, place it in a pot of water.
How do I print in Python?|In Python, you can use the `print()` function.
Translate "thank you" into French.|"Thank you" in French is "merci".
Who was Marie Curie?|Marie Curie was a Polish-born physicist and chemist.
Which sea lies south of Greece?|The Mediterranean Sea lies south of Greece.
What language is spoken in Mexico?|The main language of Mexico is Spanish.
Name a fruit that grows on vines.|Grapes are a fruit that grows on vines.
Who wrote War and Peace?|War and Peace was written by Leo Tolstoy.
Who is the author of Oliver Twist?|The author of Oliver Twist is Charles Dickens.
Who composed The Four Seasons?|The Four Seasons was composed by Antonio Vivaldi.
Who directed Jaws?|Jaws was directed by Steven Spielberg.
Who discovered penicillin?|Alexander Fleming discovered penicillin.
Who first walked on the Moon?|Neil Armstrong first walked on the Moon.
Who led Britain in 1940?|Winston Churchill led Britain in 1940.
Who created Linux?|Linux was created by Linus Torvalds.
Who sculpted The Thinker?|The Thinker was sculpted by Auguste Rodin.
Which company makes the iPhone?|Apple makes the iPhone.
What is the capital of Spain?|The capital of Spain is Madrid.
Which city is the capital of Kenya?|Nairobi is the capital of Kenya.
Where is the Taj Mahal?|The Taj Mahal is in Agra, India.
In which city is Big Ben?|Big Ben is in London.
Where is Machu Picchu?|Machu Picchu is in Peru.
Where did Freud work?|Sigmund Freud worked in Vienna.
Which river flows through Vienna?|The Danube flows through Vienna.
What is the largest desert in Africa?|The largest desert in Africa is the Sahara.
Which lake is the deepest?|Lake Baikal is the deepest lake.
What is the smallest country?|The smallest country is Vatican City.
Which continent is the coldest?|Antarctica is the coldest continent.
What does Colombia export?|Colombia exports coffee, oil and flowers.
When was Google founded?|Google was founded in 1998.
In what year did the Titanic sink?|The Titanic sank in 1912.
When did Columbus reach America?|Columbus reached America in 1492.
How many legs does a spider have?|A spider has eight legs.
How many players are on a football team?|There are eleven players on a football team.
How long does a leap year last?|A leap year lasts 366 days.
At what temperature does water boil?|Water boils at 100 degrees Celsius.
What is the formula of table salt?|The formula of table salt is NaCl.
Which gas do we breathe to live?|We breathe oxygen to live.
Which metal is liquid at room temperature?|Mercury is liquid at room temperature.
Which star is closest to the Earth?|The Sun is the closest star to the Earth.
What do pandas like to eat?|Pandas like to eat bamboo.
What is a baby cat called?|A baby cat is called a kitten.
Which dish is Naples known for?|Naples is known for pizza.
Which sport did Pelé play?|Pelé played football.
What is another word for quick?|Another word for quick is fast.
What comes after Tuesday?|Wednesday comes after Tuesday.
What is a compass used for?|A compass is used to find directions.
What does CPU stand for?|CPU stands for central processing unit.
Which language do browsers run?|Browsers run JavaScript.
Notes: The shop opens at nine. When does the shop open?|The shop opens at nine.
Notes: Dana moved to Leeds in May. Where does Dana live?|Dana lives in Leeds.
Notes: The van is kept in bay 12. Which bay is the van in?|The van is kept in bay 12.
中国的首都是哪里？|中国的首都是北京。
一年有几个月？|一年有十二个月。
""")

ANCHOR_PROSE = (
    "The museum reopened last spring after two years of repairs, and visitors came back quickly.",
    "Charles Darwin was born in Shrewsbury and studied at Cambridge before he went to sea.",
    "A database index speeds up reads at the cost of slower writes and some extra space.",
    "She put the kettle on, looked out at the garden, and wondered whether it would snow.",
    "Prices rose by three percent in the year to March, according to figures released on Monday.",
    "The longest river in Europe is the Volga, which flows into the Caspian Sea.",
    "Heat the oil in a large pan, add the onions, and cook until they are soft.",
    "Most plants need light, water and carbon dioxide in order to grow.",
)

CHECKS = _pairs("""
What is the capital of France?|Paris
What is the capital of Japan?|Tokyo
Who wrote Romeo and Juliet?|Shakespeare
Who painted the Mona Lisa?|Leonardo
Which planet is the largest in the solar system?|Jupiter
Which planet is known as the Red Planet?|Mars
In which city is the Colosseum?|Rome
In which country are the pyramids of Giza?|Egypt
What is the largest ocean?|Pacific
What is the highest mountain on Earth?|Everest
Who developed the theory of relativity?|Einstein
Who was the first president of the United States?|Washington
In what year did World War II end?|1945
What is the chemical symbol for gold?|Au
What language is spoken in Brazil?|Portuguese
Who founded Microsoft?|Gates
Which organ pumps blood?|heart
What colour is grass?|green
What is the opposite of hot?|cold
Where was Napoleon born?|Corsica
""")

CHECK_PROSE = (
    "The train left the station an hour late, and by the time it reached the coast it was dark.",
    "Water expands when it freezes, which is why ice floats and pipes burst in winter.",
    "The committee met on Tuesday to discuss the budget, but no decision was reached.",
    "To install the program, download the archive, unpack it, and run the setup script.",
    "Isaac Newton was an English mathematician who described the laws of motion and gravity.",
    "Regular exercise lowers the risk of heart disease and helps people to sleep better.",
    "The Roman Empire reached its greatest extent early in the second century.",
    "He had never seen so many books in one room, and he did not know where to begin.",
)
