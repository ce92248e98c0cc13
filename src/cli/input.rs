//! Arguments that name a file or hold JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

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

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Parses an argument that is a JSON object, or the name of a file that holds one, with or without
/// curl's `@`.
pub fn object(argument: &str) -> Result<Object> {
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
