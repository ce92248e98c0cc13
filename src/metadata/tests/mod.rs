mod cache;
mod examples;
mod model;
mod oracle;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Columns, Documents, Filter};
use crate::cancel::Cancel;

/// A segment that counts how often its metadata is read.
struct Rows {
    ids: Vec<String>,
    metadata: Vec<String>,
    reads: AtomicUsize,
}

impl Rows {
    fn new(metadata: impl IntoIterator<Item = String>) -> Self {
        let metadata: Vec<String> = metadata.into_iter().collect();
        let ids = (0..metadata.len()).map(|row| format!("{row:06}")).collect();
        Self { ids, metadata, reads: AtomicUsize::new(0) }
    }

    fn select(&self, columns: &Columns, filter: &str) -> Vec<usize> {
        columns.select(self, &parsed(filter), &Cancel::default()).unwrap().rows().collect()
    }

    fn take_reads(&self) -> usize {
        self.reads.swap(0, Relaxed)
    }
}

impl Documents for Rows {
    fn count(&self) -> usize {
        self.ids.len()
    }

    fn id(&self, row: usize) -> &str {
        &self.ids[row]
    }

    fn metadata(&self, row: usize) -> &str {
        self.reads.fetch_add(1, Relaxed);
        &self.metadata[row]
    }
}

fn parsed(filter: &str) -> Filter {
    Filter::parse(filter).unwrap_or_else(|error| panic!("{filter}: {error}")).unwrap()
}
