//! The interface of every access method.

use std::any::Any;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;

use super::column::Column;
use super::mask::Mask;
use super::refiner::Refiner;
use crate::space::{Operand, Space};

/// An access method with its parameters.
pub trait Method: Send + Sync {
    /// A collection gets a model once it has this many items. Until then it is scanned.
    fn fewest_items(&self) -> usize {
        256
    }

    /// Whether its model depends on the sample, and so is worth training again as a collection
    /// changes. A new model is adopted if searches through it count clearly less `Work`.
    fn learns(&self) -> bool {
        true
    }

    /// Whether merging structures copies what they know of their rows, and so measures nothing.
    fn merges_by_copying(&self) -> bool {
        true
    }

    /// `sample` is in random order. `None` when it gives nothing to prune by.
    fn train(&self, space: &dyn Space, sample: &[Operand]) -> Option<Arc<dyn Model>>;

    /// The reverse of `Model::to_bytes`.
    fn load(&self, space: &dyn Space, bytes: &[u8]) -> Option<Arc<dyn Model>>;

    /// Searches every table in one go, if its shortlist depends on all of them. Returns whether it
    /// has. Otherwise each structure is searched in turn.
    fn search_together(&self, _query: Operand, _tables: &mut dyn Tables) -> bool {
        false
    }
}

/// The tables of a collection that have a structure, as one query sees them.
pub trait Tables {
    fn structures(&mut self) -> Vec<Arc<dyn Structure>>;

    /// Whether a row of one of `structures` could be a hit at all.
    fn allows(&self, table: usize, row: usize) -> bool;

    /// Whether it has as many hits, or groups of them, as were asked for.
    fn is_full(&self) -> bool;

    /// Compares the query with a row, and returns its distance. `None` when that was pointless.
    fn refine(&mut self, table: usize, row: usize) -> Option<f64>;
}

/// What a method has learned, which the structures of many segments share. It is local to one
/// replica, and may be replaced at any time.
pub trait Model: Send + Sync {
    fn to_bytes(&self) -> Vec<u8>;

    /// About how much of the heap it holds.
    fn anonymous_bytes(&self) -> usize {
        0
    }

    /// About how many bytes `write` writes for each row.
    fn bytes_per_row(&self) -> usize;

    /// Writes the structure of a column, as arrays that start on cache lines.
    fn write(
        &self,
        space: &dyn Space,
        column: Column,
        earlier: Earlier,
        out: &mut dyn Write,
    ) -> io::Result<()>;

    /// Reads what `write` wrote, which may be mapped from a file. `None` when the sizes do not fit.
    fn open(self: Arc<Self>, rows: usize, bytes: Bytes) -> Option<Arc<dyn Structure>>;
}

/// For a row that is being merged: a structure of the same model that holds it, and its row there.
pub type Earlier<'a> = &'a (dyn Fn(usize) -> Option<(&'a dyn Structure, usize)> + Sync);

/// The index of one run of rows.
pub trait Structure: Any + Send + Sync {
    /// The order in which it wants masks. `None` is the order of the rows.
    fn row_of_slot(&self) -> Option<&[u32]> {
        None
    }

    /// How much it has copied out of the bytes that it was opened on.
    fn anonymous_bytes(&self) -> usize {
        0
    }

    /// Refines each allowed row that it cannot rule out, once.
    fn search(&self, refiner: Refiner, mask: Option<&Mask>, state: &mut QueryState);

    /// Hears that the query is one of its rows, of which it may already know what `state` needs.
    fn start_from(&self, _row: usize, _state: &mut QueryState) {}

    /// Lower bounds for every row, which let a sum of several distances rule rows out.
    fn bounds<'a>(
        &'a self,
        _space: &'a dyn Space,
        _query: Operand,
        _state: &'a mut QueryState,
    ) -> Option<Box<dyn Bounds + 'a>> {
        None
    }
}

/// What one query keeps between the structures of one model, such as its distances to the pivots.
#[derive(Default)]
pub struct QueryState(Option<Box<dyn Any>>);

impl QueryState {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.as_ref()?.downcast_ref()
    }

    pub fn get_or_insert_with<T: Any>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        let state = self.0.get_or_insert_with(|| Box::new(make()));
        state.downcast_mut().expect("a model keeps one type of state")
    }
}

/// Lower bounds on the reported distances from one query to the rows of one table.
pub trait Bounds {
    /// Writes the cheapest bound of each row.
    fn coarse(&mut self, bounds: &mut [f32]);

    /// Writes a dearer bound for each of `rows`. It may be called only after `coarse`.
    fn tighten(&mut self, stage: Stage, rows: &[u32], bounds: &mut [f32]);
}

#[derive(Clone, Copy)]
pub enum Stage {
    Fine,
    Full,
}
