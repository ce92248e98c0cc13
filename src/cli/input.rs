//! Arguments that name a file or hold JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use encoding_rs::Encoding;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::copies::Match;

/// How a ZIP file starts, and so a workbook or an `.npz` does.
pub const ZIP_START: &[u8] = b"PK\x03\x04";
const LARGEST_FILE: u64 = 1 << 30;

pub type Object = Map<String, Value>;
/// An object whose values are kept as text, so that no number loses digits.
pub type RawObject = BTreeMap<String, Box<RawValue>>;

/// Opens a file, or standard input for `-`. Gives the size too, where it is known.
pub fn open(path: &Path) -> Result<(Box<dyn Read + Send>, Option<u64>)> {
    if path == "-" {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path).with_context(|| unreadable(path))?;
    let size = file.metadata().ok().filter(|status| status.is_file()).map(|status| status.len());
    Ok((Box::new(file), size))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    open(path)?.0.read_to_end(&mut bytes).with_context(|| unreadable(path))?;
    Ok(bytes)
}

/// Reads text in UTF-8, or in what its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read(path)?, encoding_rs::UTF_8).with_context(|| unreadable(path))
}

/// A byte-order mark overrides `encoding`.
pub fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String> {
    let (text, used, is_damaged) = encoding.decode(bytes);
    if is_damaged {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        bail!("line {} is not {}", before.matches('\n').count() + 1, used.name());
    }
    Ok(text.into_owned())
}

/// Reads a file that is to be stored or compared.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let status = path.metadata()?;
    ensure!(status.is_file(), "this is not an ordinary file");
    ensure!(status.len() <= LARGEST_FILE, "a file may be {} MiB", LARGEST_FILE >> 20);
    Ok(std::fs::read(path)?)
}

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Parses an argument that is a JSON object, or the name of a file that holds one, with or without
/// curl's `@`.
pub fn object<T: DeserializeOwned>(argument: &str) -> Result<T> {
    let inline = argument.trim_start().starts_with('{');
    let path = Path::new(argument.strip_prefix('@').unwrap_or(argument));
    let json = if inline { Ok(argument.into()) } else { read(path) };
    let json = json.map_err(|error| {
        anyhow!("expected a JSON object or a file that holds one, but {error:#}")
    })?;
    serde_json::from_slice(without_mark(&json))
        .map_err(|error| anyhow!("not a JSON object: {error}"))
}

/// The first byte of a text that is not white space.
pub fn first_sign(text: &[u8]) -> Option<u8> {
    without_mark(text).trim_ascii_start().first().copied()
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Parses a number that JSON can carry. Any other would be sent as `null`, which asks for the
/// default.
pub fn number(argument: &str) -> Result<f64> {
    argument
        .trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .context("not a finite number")
}

pub fn level() -> impl TypedValueParser<Value = Match> {
    let levels = PossibleValuesParser::new(["identical", "copy", "edited", "similar"]);
    levels.try_map(|level| serde_json::from_value(level.into()))
}
