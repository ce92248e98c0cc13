//! Changes of settings. New indexes are announced and built first, on every replica, while searches
//! use the old ones. The settings are committed after that.

use std::sync::Arc;

use super::Collection;
use crate::collection::schema::Schema;
use crate::collection::write::{Draft, Turn};
use crate::error::{Error, Kind, Result};
use crate::extract::ExtractorSettings;
use crate::pool::on_own_thread;

impl Collection {
    /// `json` is the body of a `PATCH`.
    pub async fn change_settings(&self, json: &str) -> Result<()> {
        let generation = self.generation();
        let old = generation.schema.clone();
        let settings = old.settings.patched(json)?;
        let added = settings.each().filter(|(name, _)| old.descriptor(Some(name)).is_err());
        let extractors = added.filter_map(|(_, own)| own.extractor.as_ref());
        let models: Vec<_> = extractors.filter_map(ExtractorSettings::model).collect();
        self.services().load(models).await?;

        let models = self.services().models.clone();
        let before = old.clone();
        let build = move || {
            let new = before.changed_to(settings, &models)?;
            new.check_extractors(Some(&before))?;
            let unbuilt = new.indexes().filter(|spec| {
                generation.holders(spec.descriptor()) > 0
                    && !before.indexes().any(|own| own.key == spec.key)
            });
            let announcing = before.announcing(unbuilt.cloned().collect(), &models)?;
            Ok((Arc::new(announcing), Arc::new(new)))
        };
        let (announcing, new) = on_own_thread(build).await?;
        if !announcing.upcoming.is_empty() {
            self.commit_schema(&old, &new, announcing.clone()).await?;
            self.maintainer.wait_for(&announcing.upcoming).await?;
        }
        self.commit_schema(&old, &new, new.clone()).await
    }

    /// Commits a step on the way from `old` to `new`, unless somebody else has gone another way.
    async fn commit_schema(
        &self,
        old: &Arc<Schema>,
        new: &Arc<Schema>,
        step: Arc<Schema>,
    ) -> Result<()> {
        let old = old.clone();
        let new = new.clone();
        let commit = move |draft: &mut Draft| {
            let current = draft.generation.schema.clone();
            if current.is_like(&new) && current.upcoming.is_empty() {
                return Ok(());
            }
            if !current.is_like(&old) {
                let message =
                    "another request changed the settings meanwhile; read them and try again";
                return Err(Error::new(Kind::Conflict, "settings_changed", message));
            }
            draft.set_schema(step);
            Ok(())
        };
        self.writer.edit(Turn::Alone, commit).await
    }
}
