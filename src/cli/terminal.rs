//! All that is shown to people goes through here, so that nothing stored can act on their terminal.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// Keeps bars that run at the same time from drawing over each other.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Spells out control characters, and those that reorder a line, as JSON does. So a line of JSON
/// keeps its meaning.
pub fn harmless(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for letter in line.chars() {
        if letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            text += &format!("\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter);
        }
    }
    text
}

pub fn print(lines: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for line in lines {
        writeln!(out, "{}", harmless(line.as_ref()))?;
    }
    Ok(out.flush()?)
}

/// Prints JSON text that is on one line, in which a tab can only be white space.
pub fn print_json(json: &str) -> Result<()> {
    print([json.replace('\t', " ")])
}

pub fn complain(line: &str) {
    BARS.suspend(|| writeln!(io::stderr(), "{}", harmless(line)).ok());
}

/// Lays rows out in columns. A heading that starts with `>` aligns its column to the right.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let first = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = [first]
        .into_iter()
        .chain(rows.into_iter().map(|row| row.map(|cell| harmless(&cell))))
        .collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: [String; N] = std::array::from_fn(|column| {
            let (cell, padding) = (&row[column], " ".repeat(widths[column] - row[column].width()));
            if headings[column].starts_with('>') {
                padding + cell
            } else {
                format!("{cell}{padding}")
            }
        });
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A value as the API spells it, without the quotes of a string.
pub fn word(value: &impl Serialize) -> String {
    let value = serde_json::json!(value);
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A progress bar on standard error, if that is a terminal. `amount` is a template of
/// `indicatif`'s.
pub fn bar(amount: &str, total: Option<u64>) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{spinner}} {{wide_bar}} {amount}  {{elapsed}}"));
    let bar = total
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_finish(ProgressFinish::AndClear);
    let bar = BARS.add(bar);
    bar.set_style(style.expect("the templates are fixed").progress_chars("━╸ "));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// Asks before something is lost. Scripts are not asked.
pub fn confirm(question: &str) -> Result<()> {
    if io::stdin().is_terminal() {
        write!(io::stderr(), "{} [y/N] ", harmless(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        ensure!(matches!(answer.trim(), "y" | "Y" | "yes"), "nothing was changed");
    }
    Ok(())
}
