//! Which rows of a segment pass a filter, and which belong together? What is derived to answer that
//! is kept in one cache, and nothing has to be declared beforehand.

mod cache;
mod column;
mod documents;
mod found;
mod groups;
mod ledger;
mod select;
mod selection;
mod terms;

use std::sync::Arc;

use self::cache::Weighed;
pub use self::cache::{Cache, Columns};
pub use self::documents::Documents;
use self::documents::Source;
pub use self::groups::Groups;
pub use self::selection::Selection;
use super::filter::Filter;
use super::path::Path;
use super::value::digest;
use crate::cancel::Cancel;
use crate::error::{Error, Result};

/// Every call on one `Columns` must be given the same documents.
impl Columns {
    pub fn select(
        &self,
        documents: &dyn Documents,
        filter: &Filter,
        cancel: &Cancel,
    ) -> Result<Arc<Selection>> {
        let name = self.name::<Selection>(filter.digest());
        if let Some(selection) = self.cache.get(name) {
            return Ok(selection);
        }
        let selection = select::select(self, Source { documents, cancel }, filter.root())?;
        Ok(self.cache.keep(name, Weighed { bytes: selection.bytes(), value: selection }))
    }

    pub fn groups(
        &self,
        documents: &dyn Documents,
        path: &Path,
        cancel: &Cancel,
    ) -> Result<Arc<Groups>> {
        let source = Source { documents, cancel };
        let name = self.name::<Groups>(digest(path.to_string().as_bytes()));
        let within_budget = self
            .cache
            .get_or_build(name, |room| Groups::build(source, path, |bytes| room.grow_to(bytes)))?;
        if let Some(groups) = within_budget {
            return Ok(groups);
        }
        // A search cannot do without its groups, so those that found no room are built in turn.
        let _turn = self.cache.overdraw(cancel)?;
        if let Some(groups) = self.cache.get(name) {
            return Ok(groups);
        }
        let groups = Groups::build(source, path, |_| true)?;
        let groups = groups.ok_or_else(|| Error::internal("groups were refused unlimited room"))?;
        Ok(self.cache.keep(name, groups))
    }
}
