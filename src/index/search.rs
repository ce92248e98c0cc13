//! One query against any number of tables.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::collector::{Collector, Work};
use super::mask::Mask;
use super::method::{Bounds, Model, QueryState};
use super::refiner::Refiner;
use super::table::Table;
use crate::space::{Operand, Probe, Space};

pub struct Search<'a> {
    space: &'a dyn Space,
    pub query: Operand<'a>,
    pub probe: Box<dyn Probe + 'a>,
    states: States,
    pub work: Work,
}

/// The query's state in each model met so far. There are two while a new model replaces an old one.
#[derive(Default)]
struct States(Vec<(Arc<dyn Model>, QueryState)>);

impl States {
    fn of(&mut self, model: &Arc<dyn Model>) -> &mut QueryState {
        let known = self.0.iter().position(|(own, _)| Arc::ptr_eq(own, model));
        let index = known.unwrap_or_else(|| {
            self.0.push((model.clone(), QueryState::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }
}

impl<'a> Search<'a> {
    pub fn new(space: &'a dyn Space, query: Operand<'a>) -> Self {
        let probe = space.probe(query);
        Self { space, query, probe, states: States::default(), work: Work::default() }
    }

    /// A search whose query is a row of a table, which spares preparing it again.
    pub fn from_row(space: &'a dyn Space, table: &'a Table, row: usize) -> Self {
        let mut search = Self::new(space, table.column().get(row));
        if let Some((model, structure)) = table.model().zip(table.structure()) {
            structure.start_from(row, search.states.of(model));
        }
        search
    }

    /// Offers every row that the table's bounds cannot rule out.
    pub fn index(&mut self, table: &Table, mask: Option<&Mask>, collector: &mut dyn Collector) {
        let Some((model, structure)) = table.model().zip(table.structure()) else {
            return self.among(table, mask.map(|mask| mask.rows(None)).as_deref(), collector);
        };
        let (refiner, states) = self.refiner(table, collector);
        structure.search(refiner, mask, states.of(model));
    }

    /// Offers each of some rows, or of all, that the space's own bounds cannot rule out.
    pub fn among(&mut self, table: &Table, rows: Option<&[u32]>, collector: &mut dyn Collector) {
        self.refiner(table, collector).0.by_lower_bounds(rows);
    }

    /// Compares the query with every row.
    pub fn scan(&mut self, table: &Table, mask: Option<&Mask>, collector: &mut dyn Collector) {
        let allowed = mask.map(|mask| mask.rows(table.row_of_slot()));
        let count = allowed.as_ref().map_or(table.column().rows(), Vec::len);
        self.refiner(table, collector).0.refine_all(allowed.as_deref(), 0..count);
    }

    /// For a caller that goes through the rows itself: the bounds of a table's rows, if its
    /// structure has them, the probe that settles rows, and where to count that.
    pub fn parts<'b>(
        &'b mut self,
        table: Option<&'b Table>,
    ) -> (Option<Box<dyn Bounds + 'b>>, &'b mut (dyn Probe + 'a), &'b mut Work) {
        let indexed = table.and_then(|table| table.model().zip(table.structure()));
        let bounds = indexed.and_then(|(model, structure)| {
            structure.bounds(self.space, self.query, self.states.of(model))
        });
        (bounds, &mut *self.probe, &mut self.work)
    }

    fn refiner<'b>(
        &'b mut self,
        table: &'b Table,
        collector: &'b mut dyn Collector,
    ) -> (Refiner<'b>, &'b mut States) {
        let refiner = Refiner {
            space: self.space,
            query: self.query,
            probe: &mut *self.probe,
            column: table.column(),
            collector,
            work: &mut self.work,
            last_offered: 0,
            done: FixedBitSet::new(),
        };
        (refiner, &mut self.states)
    }
}
