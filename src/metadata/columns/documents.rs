//! What filters need of a segment.

use crate::cancel::Cancel;
use crate::error::Result;

/// The immutable rows of one segment, in byte order of id.
pub trait Documents: Sync {
    fn count(&self) -> usize;
    fn id(&self, row: usize) -> &str;
    fn metadata(&self, row: usize) -> &str;
}

/// The rows of a segment, read for a request that may be cancelled.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub documents: &'a dyn Documents,
    pub cancel: &'a Cancel,
}

impl Source<'_> {
    /// Visits those of `rows` for whose id and metadata `test` holds.
    pub fn matching(
        self,
        rows: impl IntoIterator<Item = usize>,
        test: impl Fn(&str, &str) -> bool,
        mut visit: impl FnMut(usize),
    ) -> Result<()> {
        for row in rows {
            self.cancel.check()?;
            if test(self.documents.id(row), self.documents.metadata(row)) {
                visit(row);
            }
        }
        Ok(())
    }
}
