//! From a table's rows to the items that they ask for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use serde_json::value::RawValue;

use super::table::{BadRow, FILE, ID, Row, Table, URL};
use super::values::{Cell, Column, Decimal, Type};
use crate::cli::fingerprint::FINGERPRINT;
use crate::cli::items::Fields;
use crate::cli::terminal;

pub struct Product {
    pub line: usize,
    pub id: String,
    pub picture: Location,
    /// `null` for an empty cell.
    pub fields: Fields,
}

pub enum Location {
    File(PathBuf),
    Url(Url),
}

/// How the cells are to be read.
pub struct Reading<'a> {
    /// What relative paths start from.
    pub folder: &'a Path,
    pub prefix: &'a str,
    pub decimal: Option<Decimal>,
    pub text_columns: &'a [String],
}

/// A column that becomes metadata.
struct Field {
    column: usize,
    kind: Type,
}

impl Reading<'_> {
    /// Adds the rows that ask for nothing that can be done to the table's bad ones.
    pub fn products(&self, table: &mut Table) -> Result<Vec<Product>> {
        let fields = self.fields(table)?;
        let mut lines: HashMap<String, usize> = HashMap::new();
        let mut products = vec![];
        for row in std::mem::take(&mut table.rows) {
            let product = self.product(table, &row, &fields).and_then(|product| {
                let first = *lines.entry(product.id.clone()).or_insert(row.line);
                ensure!(first == row.line, "line {first} has the same id");
                Ok(product)
            });
            match product {
                Ok(product) => products.push(product),
                Err(error) => {
                    let id = cell(table, &row, ID).map(str::to_owned);
                    table.bad_rows.push(BadRow {
                        line: row.line,
                        id,
                        message: format!("{error:#}"),
                    });
                }
            }
        }
        Ok(products)
    }

    fn fields(&self, table: &Table) -> Result<Vec<Field>> {
        let as_text: Vec<_> = self.text_columns.iter().map(|name| name.to_lowercase()).collect();
        if let Some(name) = as_text.iter().find(|name| table.column(name).is_none()) {
            bail!("there is no column `{name}`");
        }
        ensure!(
            table.column(FINGERPRINT).is_none(),
            "`add` keeps its own notes in the field `{FINGERPRINT}`; rename that column"
        );
        // A line such as a total has no picture, and should not decide a column's type.
        let has_picture = |row: &&Row| cell(table, row, FILE).or(cell(table, row, URL)).is_some();
        let mut fields = vec![];
        for (column, name) in table.names.iter().enumerate() {
            if [ID, FILE, URL, ""].contains(&name.as_str()) {
                continue;
            }
            if as_text.contains(name) {
                fields.push(Field { column, kind: Type::Text });
                continue;
            }
            let rows = table.rows.iter().filter(has_picture);
            let cells = Column::new(
                name,
                rows.map(|row| Cell { line: row.line, text: &row.cells[column] }),
            );
            let kind = cells.infer(table.delimiter, self.decimal)?;
            if kind == Type::Text
                && let Some(remark) = cells.remark()
            {
                terminal::complain(&remark);
            }
            fields.push(Field { column, kind });
        }
        Ok(fields)
    }

    fn product(&self, table: &Table, row: &Row, fields: &[Field]) -> Result<Product> {
        let id = cell(table, row, ID).context("it has no id")?;
        ensure!(
            !is_rounded(id),
            "a spreadsheet has rounded its id to {id}; format that column as text"
        );
        let picture = match (cell(table, row, FILE), cell(table, row, URL)) {
            (Some(file), None) => Location::File(self.path(file)),
            (None, Some(url)) => Location::Url(web_url(url)?),
            (None, None) => bail!("it has no file or url"),
            (Some(_), Some(_)) => {
                bail!("it has both a file and a url; rename the column that is not the picture")
            }
        };
        let field = |Field { column, kind }: &Field| {
            let value =
                kind.value(&row.cells[*column]).unwrap_or_else(|| RawValue::NULL.to_owned());
            (table.names[*column].clone(), value)
        };
        let id = format!("{}{id}", self.prefix);
        Ok(Product { line: row.line, id, picture, fields: fields.iter().map(field).collect() })
    }

    fn path(&self, text: &str) -> PathBuf {
        let path = self.folder.join(text);
        let is_from_windows = text.contains('\\') && !path.exists();
        if is_from_windows { self.folder.join(text.replace('\\', "/")) } else { path }
    }
}

fn cell<'a>(table: &Table, row: &'a Row, name: &str) -> Option<&'a str> {
    Some(row.cells[table.column(name)?].as_str()).filter(|text| !text.is_empty())
}

fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("{text:?} is not a URL that starts with http:// or https://"))
}

/// As in `4.00638E+12`, which was a barcode.
fn is_rounded(id: &str) -> bool {
    id.contains("E+") && id.contains(['.', ',']) && id.replace(',', ".").parse::<f64>().is_ok()
}
