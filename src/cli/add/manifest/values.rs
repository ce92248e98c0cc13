//! Whether a column holds numbers, truth values or text. A column is of one type throughout, so
//! that the code `12` is text where `007` is.

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::value::{RawValue, to_raw_value};

/// What people and programs write for a number that is missing.
const PLACEHOLDERS: &str = r"- – — n/a na null none nan \N #N/A #DIV/0! #VALUE! #REF! #NUM! #NAME?";
/// What may stand between thousands, beside the mark that is not the decimal one.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const GROUP_DIGITS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Decimal {
    /// As in 1,234.5
    Point,
    /// As in 1.234,5
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Text,
    Boolean,
    Number(Decimal),
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub line: usize,
    pub text: &'a str,
}

pub struct Column<'a> {
    name: &'a str,
    /// Those that have a value.
    cells: Vec<Cell<'a>>,
}

impl<'a> Column<'a> {
    pub fn new(name: &'a str, cells: impl Iterator<Item = Cell<'a>>) -> Self {
        Self { name, cells: cells.filter(|cell| !is_missing(cell.text)).collect() }
    }

    /// Fails where the cells would be other numbers with the other decimal mark.
    pub fn infer(&self, delimiter: u8, decimal: Option<Decimal>) -> Result<Type> {
        if self.cells.is_empty() {
            return Ok(Type::Text);
        }
        if self.cells.iter().all(|cell| boolean(cell.text).is_some()) {
            return Ok(Type::Boolean);
        }
        let fits = |mark| self.cells.iter().all(|cell| number(cell.text, mark).is_some());
        if let Some(mark) = decimal {
            return Ok(if fits(mark) { Type::Number(mark) } else { Type::Text });
        }
        let first_with = |mark| self.cells.iter().find(|cell| cell.text.contains(mark));
        // Semicolons part the cells where the comma is decimal. Elsewhere a comma in a cell may
        // also part a list, such as the sizes 38,40.
        let (mark, doubtful) = match (fits(Decimal::Point), fits(Decimal::Comma)) {
            (false, false) => return Ok(Type::Text),
            (true, false) => (Decimal::Point, None),
            (false, true) => (Decimal::Comma, first_with(',').filter(|_| delimiter == b',')),
            (true, true) if delimiter == b';' => {
                (Decimal::Point, first_with(',').or(first_with('.')))
            }
            (true, true) => (Decimal::Point, first_with(',')),
        };
        if let Some(Cell { line, text }) = doubtful {
            let name = self.name;
            bail!(
                "line {line}: the `{name}` {text} can be read in two ways; give --decimal comma, \
                 --decimal point, or --text-column '{name}'"
            );
        }
        Ok(Type::Number(mark))
    }

    /// Says why a column that is mostly of numbers is text, since a filter on it would find
    /// nothing.
    pub fn remark(&self) -> Option<String> {
        let is_number = |text| {
            [Decimal::Point, Decimal::Comma].iter().any(|&mark| number(text, mark).is_some())
        };
        let is_amount = |text: &'a str| is_number(text.trim_matches(is_unit));
        let amounts = self.cells.iter().filter(|cell| is_amount(cell.text)).count();
        let is_code = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let odd = self.cells.iter().find(|cell| !is_number(cell.text));
        let Cell { line, text } = odd.or(self.cells.iter().find(|cell| cell.text.contains(',')))?;
        (2 * amounts > self.cells.len() && !is_code(text)).then(|| {
            format!(
                "`{}` is stored as text, since {text:?} on line {line} is not a plain number.",
                self.name
            )
        })
    }
}

impl Type {
    /// `None` for a cell without a value.
    pub fn value(self, text: &str) -> Option<Box<RawValue>> {
        match self {
            _ if text.is_empty() => None,
            Self::Text => to_raw_value(text).ok(),
            Self::Boolean => to_raw_value(&boolean(text)?).ok(),
            Self::Number(mark) => RawValue::from_string(number(text, mark)?).ok(),
        }
    }
}

fn is_missing(text: &str) -> bool {
    text.is_empty() || PLACEHOLDERS.split(' ').any(|word| text.eq_ignore_ascii_case(word))
}

fn is_unit(letter: char) -> bool {
    letter.is_whitespace() || "$€£¥₹%".contains(letter)
}

fn boolean(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|truth| text.eq_ignore_ascii_case(&truth.to_string()))
}

/// The JSON of a plain number, with every digit. Programs write an exponent with its sign, so `1E5`
/// is a code.
fn number(text: &str, decimal: Decimal) -> Option<String> {
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else {
        return without_exponent(text, decimal);
    };
    let has_sign = exponent.starts_with(['+', '-']);
    let exponent: i8 = exponent.parse().ok().filter(|_| has_sign)?;
    Some(format!("{}e{exponent}", without_exponent(mantissa, decimal)?))
}

/// A leading zero or `+` marks a code.
fn without_exponent(text: &str, decimal: Decimal) -> Option<String> {
    let (mark, grouper) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (sign, digits) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(a, b)| (a, Some(b)));
    let are_digits =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<&str> =
        whole.split(|letter| letter == grouper || SPACERS.contains(&letter)).collect();
    let (first, further) = groups.split_first()?;
    let starts_well = match further {
        [] => *first == "0" || !first.starts_with('0'),
        _ => first.len() <= GROUP_DIGITS && !first.starts_with('0'),
    };
    let is_number = starts_well
        && groups.iter().copied().chain(fraction).all(are_digits)
        && further.iter().all(|group| group.len() == GROUP_DIGITS);
    let fraction = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
    is_number.then(|| format!("{sign}{}{fraction}", groups.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(texts: &[&str], delimiter: u8, decimal: Option<Decimal>) -> Result<String> {
        let cells = texts.iter().map(|text| Cell { line: 2, text });
        let found = Column::new("c", cells).infer(delimiter, decimal)?;
        Ok(serde_json::to_string(&Vec::from_iter(texts.iter().map(|text| found.value(text))))?)
    }

    #[test]
    fn a_column_has_one_type() {
        let cases: [(&[&str], u8, &str); 10] = [
            (&["19.90", "-3", "", "N/A", "0.5"], b',', "[19.90,-3,null,null,0.5]"),
            (&["12345678901234567890123"], b',', "[12345678901234567890123]"),
            (&["12", "007"], b',', r#"["12","007"]"#),
            (&["1E5", "2"], b',', r#"["1E5","2"]"#),
            (&["1.99E+01", "1e-05", "#DIV/0!"], b',', "[1.99e1,1e-5,null]"),
            (&["TRUE", "false"], b',', "[true,false]"),
            (&["1,234.5", "1.234"], b',', "[1234.5,1.234]"),
            (&["19,90", "1.234", "1 000,5"], b';', "[19.90,1234,1000.5]"),
            (&["1.234"], b',', "[1.234]"),
            (&["NA", "-"], b',', r#"["NA","-"]"#),
        ];
        for (texts, delimiter, expected) in cases {
            assert_eq!(read(texts, delimiter, None).unwrap(), expected);
        }
    }

    #[test]
    fn what_can_be_read_in_two_ways_is_not_guessed() {
        for (text, delimiter) in
            [("1,234", b','), ("1,234", b';'), ("1.234", b';'), ("38,40", b',')]
        {
            assert!(read(&[text], delimiter, None).is_err(), "{text}");
        }
        assert_eq!(read(&["1,234"], b';', Some(Decimal::Comma)).unwrap(), "[1.234]");
        assert_eq!(read(&["1,234"], b';', Some(Decimal::Point)).unwrap(), "[1234]");
    }
}
