// A name for the period that a new file stands for.

const DAY_MILLISECONDS = 86_400_000;

const twoDigits = (number) => String(number).padStart(2, "0");
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
const monthOf = (time) => dayOf(time).slice(0, 7);

/** An ISO week belongs to the year of its Thursday, and week 1 is the one with 4 January. */
function weekAfter(year, week) {
  const fourth = new Date(Date.UTC(year, 0, 4));
  const firstThursday = fourth.getTime() + (4 - (fourth.getUTCDay() || 7)) * DAY_MILLISECONDS;
  const isInSameYear = new Date(firstThursday + 7 * week * DAY_MILLISECONDS).getUTCFullYear() === year;
  return isInSameYear ? `${year}-W${twoDigits(week + 1)}` : `${year + 1}-W01`;
}

const MONTHS = "January February March April May June July August September October November December".split(" ");

/** @param {string} name @param {string} year */
function namedMonthAfter(name, year) {
  const month = MONTHS.findIndex((each) => each.toLowerCase().startsWith(name.toLowerCase()));
  if (month < 0) return "";
  const isShort = name.length === 3 && name !== "May";
  return `${MONTHS[(month + 1) % 12].slice(0, isShort ? 3 : undefined)} ${Number(year) + Number(month === 11)}`;
}

/** Each way to name a period: its pattern, and the name that follows one.
 * @type {[RegExp, (...parts: string[]) => string][]} */
const NAMINGS = [
  [/(\d{4})-(\d\d)-(\d\d)/, (year, month, day) => dayOf(Date.UTC(+year, +month - 1, +day + 1))],
  [/(\d{4})-(0?[1-9]|1[0-2])/, (year, month) => monthOf(Date.UTC(+year, +month))],
  [/(\d{4})-W(\d\d)/, (year, week) => weekAfter(+year, +week)],
  [
    /(\d{4})([- ]?Q)([1-4])/,
    (year, joint, quarter) => `${+year + Number(quarter === "4")}${joint}${(+quarter % 4) + 1}`,
  ],
  [/([A-Za-z]{3,9}) ((?:19|20)\d\d)/, namedMonthAfter],
];

/** The period that the file's name holds, if it is written as the series' are. Otherwise the one after the latest.
 * @param {string[]} periods Those that are taken, in their order. @param {string} [fileName] */
export function proposedPeriod(periods, fileName = "") {
  const latest = periods.at(-1) ?? monthOf(Date.now());
  for (const [pattern, next] of NAMINGS) {
    const parts = latest.match(`^${pattern.source}$`);
    if (!parts) continue;
    // A day in the name of a month's file is more likely the day of its export.
    const inName = fileName.match(`(?<!\\d)${pattern.source}(?!-?\\d)`);
    if (inName && next(...inName.slice(1))) return inName[0];
    const following = periods.length ? next(...parts.slice(1)) : latest;
    if (following) return following;
  }
  const counted = latest.replace(/\d+(?=\D*$)/, (number) => String(Number(number) + 1).padStart(number.length, "0"));
  return periods.includes(counted) ? "" : counted;
}
