//! The header and rows of a CSV file, as spreadsheets save it.

use std::collections::HashSet;
use std::io::Cursor;

use anyhow::{Result, bail};
use itertools::Itertools;

pub const ID: &str = "id";
pub const FILE: &str = "file";
pub const URL: &str = "url";

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may be, below titles and notes.
const TITLE_LINES: usize = 100;

pub struct Table {
    pub delimiter: u8,
    /// In lower case. A column without a name has an empty one.
    pub names: Vec<String>,
    pub rows: Vec<Row>,
    pub bad_rows: Vec<BadRow>,
}

pub struct Row {
    pub line: usize,
    /// One for each column.
    pub cells: Vec<String>,
}

pub struct BadRow {
    pub line: usize,
    pub id: Option<String>,
    pub message: String,
}

struct Header {
    delimiter: u8,
    names: Vec<String>,
    line: usize,
}

/// Reads one record after another, and knows their lines.
struct Records<'a> {
    reader: csv::Reader<Cursor<&'a [u8]>>,
    text: &'a str,
    delimiter: u8,
    /// How much of the text has been read.
    offset: usize,
    line: usize,
}

impl Table {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let Header { delimiter, names, line } = Header::find(&text)?;
        let rest = text.splitn(line + 1, '\n').nth(line).unwrap_or_default();
        let mut table = Self { delimiter, names, rows: vec![], bad_rows: vec![] };
        for record in Records::new(rest, line + 1, delimiter) {
            match record {
                Ok(row) => table.push(row),
                Err(bad) => table.bad_rows.push(bad),
            }
        }
        Ok(table)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    fn push(&mut self, mut row: Row) {
        let width = self.names.len();
        let filled = row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let repeats_header = filled == width
            && row.cells.iter().zip(&self.names).all(|(cell, name)| cell.to_lowercase() == *name);
        if filled > width {
            let id = self.column(ID).map(|column| row.cells[column].clone());
            let delimiter = char::from(self.delimiter);
            let message = format!(
                "it has {filled} cells, but the header has {width}; a cell that holds {delimiter:?} \
                 needs quotes around it"
            );
            self.bad_rows.push(BadRow { line: row.line, id, message });
        } else if filled > 0 && !repeats_header {
            row.cells.resize(width, String::new());
            self.rows.push(row);
        }
    }
}

impl Header {
    /// The first line that, with some delimiter, has the columns that every manifest needs.
    fn find(text: &str) -> Result<Self> {
        let lines = (1..).zip(text.lines().take(TITLE_LINES));
        let mut candidates =
            lines.cartesian_product(DELIMITERS).map(|((line, rest), delimiter)| {
                let record = Records::new(rest, line, delimiter).next().and_then(Result::ok);
                let cells = record.map(|row| row.cells).unwrap_or_default();
                Self {
                    delimiter,
                    names: cells.iter().map(|name| name.to_lowercase()).collect(),
                    line,
                }
            });
        let Some(mut header) = candidates.find(Self::is_complete) else {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            bail!(
                "no header names the columns `id`, and `file` or `url`; the file starts {:?}",
                start(first)
            );
        };
        while header.names.last().is_some_and(String::is_empty) {
            header.names.pop();
        }
        let mut seen = HashSet::new();
        if let Some(name) = header.names.iter().find(|name| !name.is_empty() && !seen.insert(*name))
        {
            bail!("line {} names the column `{name}` twice", header.line);
        }
        Ok(header)
    }

    fn is_complete(&self) -> bool {
        let has = |wanted| self.names.iter().any(|name| name == wanted);
        has(ID) && (has(FILE) || has(URL))
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Row, BadRow>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut record = csv::StringRecord::new();
        // The text is UTF-8 and in memory, and any row length is allowed, so nothing can fail.
        self.reader.read_record(&mut record).ok().filter(|&found| found)?;
        let end = self.reader.position().byte() as usize;
        let raw = self.text[self.offset..end].trim_start_matches('\n');
        self.advance_to(end - raw.len());
        let line = self.line;
        if let Some(first_end) = raw.find('\n').filter(|_| has_open_quote(raw, self.delimiter)) {
            // It has swallowed the rows after it.
            self.advance_to(self.offset + first_end);
            let mut position = csv::Position::new();
            position.set_byte(self.offset as u64);
            self.reader.seek(position).ok()?;
            return Some(Err(BadRow { line, id: None, message: "a quote is never closed".into() }));
        }
        self.advance_to(end);
        Some(Ok(Row { line, cells: record.iter().map(cell).collect() }))
    }
}

impl<'a> Records<'a> {
    fn new(text: &'a str, line: usize, delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        let reader = builder.from_reader(Cursor::new(text.as_bytes()));
        Self { reader, text, delimiter, offset: 0, line }
    }

    fn advance_to(&mut self, offset: usize) {
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
    }
}

/// Whether a record runs over several lines only because of a stray quote. In a sound one, the
/// quote that closes a cell is followed by the end of that cell.
fn has_open_quote(record: &str, delimiter: u8) -> bool {
    let record = record.trim_end_matches('\n');
    if !record.contains('\n') {
        return false;
    }
    let mut rest = record;
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            let Some(after) = after_closing_quote(quoted) else { return true };
            rest = after.trim_start_matches(' ');
            if rest.bytes().next().is_some_and(|next| next != delimiter) {
                return true;
            }
        }
        let Some((_, next)) = rest.split_once(char::from(delimiter)) else { return false };
        rest = next;
    }
}

fn after_closing_quote(mut quoted: &str) -> Option<&str> {
    loop {
        let (_, after) = quoted.split_once('"')?;
        match after.strip_prefix('"') {
            Some(further) => quoted = further,
            None => return Some(after),
        }
    }
}

fn cell(text: &str) -> String {
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    // People write `="007"` to stop a spreadsheet from dropping the zeros.
    let protected = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    protected.filter(|inner| !inner.contains('"')).unwrap_or(text).to_owned()
}

fn start(line: &str) -> String {
    line.chars().take(80).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(table: &Table) -> Vec<String> {
        table.rows.iter().map(|row| format!("{} {}", row.line, row.cells.join("/"))).collect()
    }

    #[test]
    fn the_header_is_found_below_a_title_and_lines_are_counted() {
        let text = "sep=;\r\n\"Spring, 2024;;\r\n\r\nID;Url;Name;;\r\n007;u;\"a;\r\nb\"\r\n;;\r\n\r\n=\"08\";v\r\n";
        let table = Table::parse(text).unwrap();
        assert_eq!(table.names, ["id", "url", "name"]);
        assert_eq!(rows(&table), ["5 007/u/a;\nb", "9 08/v/"]);
    }

    #[test]
    fn a_bad_row_costs_no_other() {
        let text = "id,url,name\n1,u,\"open\n2,u,5\" nail\n3,u,a,b\n4,u,\"x, \"\"y\"\"\"\n5,u,\"last\n6,u,z";
        let table = Table::parse(text).unwrap();
        assert_eq!(rows(&table), ["3 2/u/5\" nail", "5 4/u/x, \"y\"", "7 6/u/z"]);
        assert_eq!(table.bad_rows.iter().map(|bad| bad.line).collect::<Vec<_>>(), [2, 4, 6]);
    }
}
