//! Settings made ready for use.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::descriptor_index::DescriptorIndex;
use super::query::Aspect;
use super::settings::{IndexSettings, Settings, kind_of};
use crate::error::{Error, Result};
use crate::extract::{Extractor, Models};
use crate::space::Space;

pub struct Setup {
    /// With every default filled in.
    pub settings: Settings,
    extractor: Option<Extractor>,
    pub(super) lens: Arc<DescriptorIndex>,
    /// The lenses of the aspects that have been asked for.
    aspects: [OnceLock<Arc<DescriptorIndex>>; 3],
}

impl Setup {
    /// Checks and completes settings. It may load a model, so it blocks.
    pub fn new(mut settings: Settings, models: &Models) -> Result<Self> {
        settings.check_fit()?;
        let space = settings.space.build().map_err(|error| error.below("space"))?;
        let bound = settings.index.complete(space.geometry())?;
        let extractor =
            settings.extractor.as_mut().map(|extractor| extractor.build(models)).transpose()?;
        Ok(Self {
            settings,
            extractor,
            lens: Arc::new(DescriptorIndex::new(space, bound)),
            aspects: Default::default(),
        })
    }

    /// Refuses a new collection that could not take files on this server. It may load a model, so
    /// it blocks.
    pub fn prepared(self) -> Result<Self> {
        if let Some(Extractor::Pictures(extractor)) = &self.extractor {
            extractor.prepare()?;
        }
        Ok(self)
    }

    pub(super) fn stored(text: &str, models: &Models) -> Result<Self> {
        let unknown = |error| {
            Error::invalid(
                "invalid_settings",
                format!("the settings need a newer lookalike: {error}"),
            )
        };
        Self::new(serde_json::from_str(text).map_err(unknown)?, models)
    }

    pub(super) fn patched(&self, body: Value, models: &Models) -> Result<Self> {
        let bound_sent = body
            .get("index")
            .is_some_and(|index| index.get("bound").or(index.get("pivots")).is_some());
        let mut settings = self.settings.patched(body)?;
        // A bound that was only the old space's default gives way to the new space's.
        let mut default = IndexSettings::default();
        default.complete(self.space().geometry())?;
        if !bound_sent
            && (settings.index == default
                || kind_of(&settings.space) != kind_of(&self.settings.space))
        {
            settings.index = IndexSettings::default();
        }
        Self::new(settings, models)
    }

    /// The settings as the database keeps them.
    pub(super) fn text(&self) -> String {
        serde_json::to_string(&self.settings).expect("settings are JSON")
    }

    pub fn space(&self) -> &dyn Space {
        &*self.lens.space
    }

    pub fn extractor(&self) -> Result<&Extractor> {
        let message = "this collection has no extractor, so it takes no files; \
                       send a descriptor as JSON, with `Content-Type: application/json`";
        self.extractor.as_ref().ok_or_else(|| Error::unsupported(message))
    }

    /// The lens that sees only an aspect's axes, made on first use.
    pub(super) fn aspect(&self, aspect: Aspect) -> Result<Arc<DescriptorIndex>> {
        let (slot, axes): (_, &[usize]) = match aspect {
            Aspect::All => return Ok(self.lens.clone()),
            Aspect::Color => (&self.aspects[0], &[0, 1, 2]),
            Aspect::Layout => (&self.aspects[1], &[0, 1, 2, 3, 4]),
            Aspect::Structure => (&self.aspects[2], &[0, 3, 4, 5, 6]),
        };
        if let Some(lens) = slot.get() {
            return Ok(lens.clone());
        }
        let mut space = self.settings.space.clone();
        let message =
            "aspects need signatures with the seven axes of the `color_texture` extractor";
        let scales = space.scales_mut().filter(|scales| scales.len() == 7);
        let scales = scales.ok_or_else(|| Error::invalid("invalid_query", message).at("aspect"))?;
        scales
            .iter_mut()
            .enumerate()
            .filter(|(axis, _)| !axes.contains(axis))
            .for_each(|(_, scale)| *scale = 0.0);
        let lens = DescriptorIndex::new(space.build()?, self.lens.bound);
        Ok(slot.get_or_init(|| Arc::new(lens)).clone())
    }

    pub(super) fn lenses(&self) -> impl Iterator<Item = &Arc<DescriptorIndex>> {
        [&self.lens].into_iter().chain(self.aspects.iter().filter_map(OnceLock::get))
    }
}
