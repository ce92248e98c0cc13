//! What other processes have announced, and nobody has looked at yet.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Which collections another process may have changed.
#[derive(Debug, PartialEq)]
pub enum Changed {
    Named(BTreeSet<String>),
    /// Announcements may have been missed.
    Any,
}

#[derive(Default)]
pub struct News {
    unread: Mutex<Option<Changed>>,
    arrived: Notify,
}

impl News {
    pub fn add(&self, name: &str) {
        let mut unread = self.unread.lock();
        if let Changed::Named(names) = unread.get_or_insert(Changed::Named(BTreeSet::new())) {
            names.insert(name.to_owned());
        }
        self.arrived.notify_one();
    }

    pub fn add_unknown(&self) {
        *self.unread.lock() = Some(Changed::Any);
        self.arrived.notify_one();
    }

    /// Waits for some. A caller that gives up loses none.
    pub async fn take(&self) -> Changed {
        loop {
            if let Some(changed) = self.unread.lock().take() {
                return changed;
            }
            self.arrived.notified().await;
        }
    }
}
