// The page's own words. The English ones are the keys, and {} stands for a value.
"use strict";

const CHINESE = {
  "中文": "English",
  "Ask your notes": "向笔记提问",
  "Memory": "记忆",
  "Light or dark": "浅色或深色",
  "The pages and their links": "页面及其链接",
  "View": "视图",
  "Zoom in": "放大",
  "Zoom out": "缩小",
  "Fit": "全图",
  "Close": "关闭",
  "Loading the vault. The first time, it is indexed…": "正在载入笔记库，首次打开需要建立索引……",
  "Open the link that `wikimem serve` printed. It holds the key to this page.":
    "请打开 `wikimem serve` 给出的链接，其中带有本页的密钥。",
  "The server does not answer. Start `wikimem serve` again.": "服务器没有响应，请重新运行 `wikimem serve`。",
  "{} pages · {} links": "{} 个页面 · {} 条链接",
  "The {} best-linked of {} pages.": "显示链接最多的 {} 个页面，共 {} 个。",
  "Lately changed": "最近修改",
  "Most linked": "链接最多",
  "No pages yet": "还没有页面",
  "↑ ↓ choose · Enter opens · / asks · Esc closes": "↑ ↓ 选择 · Enter 打开 · / 提问 · Esc 关闭",
  "No page matches. Try other words.": "没有匹配的页面，请换个说法。",
  "No page is likely to answer this. The nearest:": "笔记里可能没有答案。最接近的页面：",
  "Searched for: {}": "实际搜索：{}",
  "{} results": "{} 条结果",
  "matches the question": "与问题直接匹配",
  "a weak match": "匹配度低",
  "may clash with “{}”": "可能与“{}”冲突",
  "shared": "共享",
  "This helped": "有帮助",
  "This did not help": "没有帮助",
  "Noted. Similar questions will learn from it.": "已记录，以后相似的问题会参考它。",
  "Open in Obsidian": "在 Obsidian 中打开",
  "Backlinks": "反向链接",
  "Related": "相关笔记",
  "not linked yet": "尚未链接",
  "Filter the facts": "筛选记忆",
  "Show the archive": "显示已归档",
  "Nothing is remembered yet. Agents add facts with `remember`.": "还没有记忆。智能体可以用 `remember` 添加。",
  "No fact matches.": "没有匹配的记忆。",
  "and {} more": "还有 {} 条",
  "Forget": "忘记",
  "Restore": "恢复",
  "Forgotten. It is in the archive.": "已忘记，可在归档中恢复。",
  "Restored.": "已恢复。",
  "until {}": "至 {}",
  "User": "用户",
  "General": "通用",
  "pinned": "置顶",
  "upcoming": "尚未生效",
  "stale": "依据已变",
  "replaced": "已被取代",
  "merged": "已合并",
  "faded": "已淡忘",
  "forgotten": "已忘记",
  "health": "健康",
  "identity": "身份",
  "rule": "规则",
  "secret": "机密",
  "links to": "链接到",
  "link": "链接",
  "embeds": "嵌入",
  "names": "提到",
  "both name": "都提到",
  "synonym of": "同义于",
  "learned": "从反馈学到",
};

const isChinese = (localStorage.language ?? navigator.language).startsWith("zh");

function t(english, ...values) {
  const text = isChinese && Object.hasOwn(CHINESE, english) ? CHINESE[english] : english;
  return text.replaceAll("{}", () => values.shift()?.toLocaleString("en") ?? "{}");
}

document.documentElement.lang = isChinese ? "zh-CN" : "en";
for (const each of document.querySelectorAll("[data-text]")) each.textContent = t(each.dataset.text);
for (const each of document.querySelectorAll("[data-label]")) {
  each.ariaLabel = t(each.dataset.label);
  if (each.matches("input")) each.placeholder = each.ariaLabel;
  if (each.matches("button")) each.title = each.ariaLabel;
}
document.getElementById("language").onclick = () => {
  localStorage.language = isChinese ? "en" : "zh";
  location.reload();
};
