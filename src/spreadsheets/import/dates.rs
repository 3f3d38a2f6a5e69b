//! Parses the date and time formats that people and spreadsheets write.

use jiff::{
    Span, Timestamp,
    civil::{Date, Time, date},
    fmt::strtime,
    tz::Offset,
};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const IGNORED_WORDS: [&str; 8] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "at"];
const INVALID_FORMAT: &str = "Write a date and time such as 2027-03-01 10:00.";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub enum ParsedTime {
    Instant(Timestamp),
    Local(Date, Option<Time>),
}

/// Returns the order if `text` is valid in only one, as 25/03/2027 is.
pub fn infer_date_order(text: &str) -> Option<DateOrder> {
    match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| parse_time(text, Some(order)).is_ok()) {
        [true, false] => Some(DateOrder::DayFirst),
        [false, true] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

pub fn parse_time(text: &str, order: Option<DateOrder>) -> Result<ParsedTime, &'static str> {
    let text = text.to_lowercase().replace(char::is_whitespace, " ");
    if let Some(parsed) = parse_numeric_time(&text) {
        return Ok(parsed);
    }
    let time_start =
        text.find(':').map_or(text.len(), |colon| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let day = parse_date(&text[..time_start], order)?;
    if time_start == text.len() {
        return Ok(ParsedTime::Local(day, None));
    }
    Ok(match parse_time_of_day(&text[time_start..]).ok_or(INVALID_FORMAT)? {
        (time, Some(offset)) => {
            ParsedTime::Instant(offset.to_timestamp(day.to_datetime(time)).map_err(|_| INVALID_FORMAT)?)
        }
        (time, None) => ParsedTime::Local(day, Some(time)),
    })
}

/// Parses a spreadsheet's serial date or a Unix time, for the years 2001 to 2096.
fn parse_numeric_time(text: &str) -> Option<ParsedTime> {
    // A spreadsheet that writes 1.80598E+12 has rounded the time.
    if text.contains('e') {
        return None;
    }
    match text.replace(',', ".").parse::<f64>().ok()? {
        days @ 37_000.0..72_000.0 => {
            let date_time = date(1899, 12, 30)
                .at(0, 0, 0, 0)
                .checked_add(Span::new().seconds((days * 86_400.0).round() as i64))
                .ok()?;
            Some(ParsedTime::Local(date_time.date(), (days.fract() > 0.0).then_some(date_time.time())))
        }
        seconds @ 1e9..4e9 => Timestamp::from_second(seconds as i64).ok().map(ParsedTime::Instant),
        milliseconds @ 1e12..4e12 => Timestamp::from_millisecond(milliseconds as i64).ok().map(ParsedTime::Instant),
        _ => None,
    }
}

fn parse_date(text: &str, order: Option<DateOrder>) -> Result<Date, &'static str> {
    let mut digits = Vec::new();
    let mut month_by_name = None;
    for word in text.split([' ', '/', '.', '-', ',', '年', '月', '日']).filter(|word| !word.is_empty()) {
        let is_abbreviation_of = |full: &&str| word.len() >= 3.min(full.len()) && full.starts_with(word);
        if let Some(month) = MONTHS.iter().position(is_abbreviation_of) {
            month_by_name = Some(month as i16 + 1);
        } else if !IGNORED_WORDS.iter().any(is_abbreviation_of) {
            digits.push(["st", "nd", "rd", "th", "t"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word));
        }
    }
    if let [compact] = digits[..]
        && compact.len() == 8
        && compact.is_ascii()
    {
        digits = vec![&compact[..4], &compact[4..6], &compact[6..]];
    }
    let numbers: Vec<i16> =
        digits.iter().map(|word| word.parse()).collect::<Result<_, _>>().map_err(|_| INVALID_FORMAT)?;
    let (year, month, day) = match (numbers.as_slice(), month_by_name) {
        (&[year @ 1000..=9999, day], Some(month)) | (&[day, year], Some(month)) => (year, month, day),
        (&[year @ 1000..=9999, month, day], None) => (year, month, day),
        (&[_, _, 0..100], None) if text.contains(['-', '年']) => return Err("Write the year with four digits."),
        (&[first, second, year], None) => match order.or(text.contains('.').then_some(DateOrder::DayFirst)) {
            Some(DateOrder::DayFirst) => (year, second, first),
            Some(DateOrder::MonthFirst) => (year, first, second),
            None if first > 12 || first == second => (year, second, first),
            None if second > 12 => (year, first, second),
            None => {
                return Err(
                    "It could be day first or month first. Say which (--date-order), or write it like 2027-03-01.",
                );
            }
        },
        _ => return Err(INVALID_FORMAT),
    };
    let (month, day) = i8::try_from(month).ok().zip(i8::try_from(day).ok()).ok_or(INVALID_FORMAT)?;
    Date::new(if year < 100 { year + 2000 } else { year }, month, day).map_err(|_| "The calendar has no such day.")
}

fn parse_time_of_day(text: &str) -> Option<(Time, Option<Offset>)> {
    let text = text.replace("a.m.", "am").replace("p.m.", "pm");
    let text = ["z", "utc", "gmt"]
        .iter()
        .find_map(|utc| text.strip_suffix(utc))
        .map_or(text.clone(), |rest| format!("{}+00:00", rest.trim_end()));
    let time_patterns = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let patterns = time_patterns
        .into_iter()
        .flat_map(|time| ["", " %:z", " %z", " %:::z"].map(|offset| format!("{time}{offset}")));
    patterns
        .filter_map(|pattern| strtime::parse(pattern, &text).ok())
        .find_map(|parsed| Some((parsed.to_time().ok()?, parsed.offset())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_formats_parse_to_the_same_time() {
        let inputs = "2027-03-25 15:00|2027-03-25T15:00:00.000|2027/3/25 15:00|25.03.2027 15:00|3/25/2027 3:00 PM|25/03/27 15:00:00|\
                         25-Mar-2027 15:00|Thursday, March 25th, 2027 at 3:00pm|2027年3月25日 15:00|46471.625";
        for text in inputs.split('|') {
            assert_eq!(
                parse_time(text, None),
                Ok(ParsedTime::Local(date(2027, 3, 25), Some(Time::constant(15, 0, 0, 0)))),
                "{text}"
            );
        }
        for text in [
            "2027-03-25T14:00:00Z",
            "2027-03-25 15:00:00 +0100",
            "2027-03-25 15:00+01",
            "25 Mar 2027 14:00 UTC",
            "1805983200",
        ] {
            assert_eq!(parse_time(text, None), Ok(ParsedTime::Instant("2027-03-25T14:00Z".parse().unwrap())), "{text}");
        }
    }

    #[test]
    fn ambiguous_and_invalid_dates_are_rejected() {
        for text in [
            "03/04/2027",
            "27-03-04",
            "2027-02-30",
            "2027年3月25日 下午3:00",
            "2027-03-25 15:00 CST",
            "soon",
            "1.80598E+12",
        ] {
            assert!(parse_time(text, None).is_err(), "{text}");
        }
        assert_eq!(
            parse_time("03/04/2027", Some(DateOrder::MonthFirst)),
            Ok(ParsedTime::Local(date(2027, 3, 4), None))
        );
    }
}
