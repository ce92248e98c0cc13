//! The ids of an array's rows.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, NpyFile, TypeChar};

use crate::cli::input;
use crate::cli::terminal::counted;

/// How a `.npy` file starts.
pub const NPY_START: &[u8] = b"\x93NUMPY";

pub enum Ids {
    RowNumbers,
    Listed(Vec<String>),
}

impl Ids {
    /// Every row must have an id of its own, or vectors would be stored under the wrong ones.
    pub fn read(path: Option<&Path>, rows: usize) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::RowNumbers) };
        let bytes = input::read(path)?;
        let ids =
            if bytes.starts_with(NPY_START) { from_array(&bytes) } else { from_text(&bytes, rows) };
        let ids = ids.with_context(|| input::unreadable(path))?;
        let name = path.display();
        ensure!(
            ids.len() == rows,
            "{name} has {}, but the array has {}",
            counted(ids.len(), "id"),
            counted(rows, "row")
        );
        let mut seen =
            HashSet::with_capacity_and_hasher(rows, foldhash::fast::RandomState::default());
        if let Some(row) = ids.iter().position(|id| !seen.insert(id)) {
            bail!("{name} has the id {:?} twice, the second time for row {row}", ids[row]);
        }
        Ok(Self::Listed(ids))
    }

    pub fn of(&self, row: usize) -> Cow<'_, str> {
        match self {
            Self::RowNumbers => row.to_string().into(),
            Self::Listed(ids) => ids[row].as_str().into(),
        }
    }
}

fn from_text(bytes: &[u8], rows: usize) -> Result<Vec<String>> {
    let text = input::decode(bytes, encoding_rs::UTF_8)?;
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let mut ids: Vec<String> = lines.map(str::to_owned).collect();
    let has_header = ids.len() == rows + 1 && ids[0].eq_ignore_ascii_case("id");
    if has_header {
        ids.remove(0);
    }
    Ok(ids)
}

fn from_array(bytes: &[u8]) -> Result<Vec<String>> {
    fn texts<T: npyz::Deserialize + ToString>(file: NpyFile<&[u8]>) -> Result<Vec<String>> {
        file.data::<T>()?.map(|value| Ok(value?.to_string())).collect()
    }
    let file = NpyFile::new(bytes)?;
    let DType::Plain(kind) = file.dtype() else { bail!("its elements are records") };
    match (kind.type_char(), kind.size_field()) {
        (TypeChar::Int, 8) => texts::<i64>(file),
        (TypeChar::Int, 4) => texts::<i32>(file),
        (TypeChar::Uint, 8) => texts::<u64>(file),
        (TypeChar::Uint, 4) => texts::<u32>(file),
        (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => texts::<String>(file),
        _ => bail!("its elements are of type {kind}; save it with .astype(str)"),
    }
}
