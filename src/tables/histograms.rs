//! The internal `histograms` table, from which `neurons` is summarised.

use differential_dataflow::difference::{IsZero, Semigroup};
use rustc_hash::FxHashMap;

use super::activations::ActivationRow;
use super::kinds::{Aggregate, Rows};
use crate::error::Result;
use crate::facts::Key;
use crate::neurons::entropy::Histogram;
use crate::store::{Table, TableInfo};
use crate::{keyed, table};

table! {
    /// How many methods fall in each bin of each neuron.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub struct BinRow in "histograms" {
        key: Key as Delta,
        bin: i32 as Delta,
        count: i64 as Delta,
    }
}

keyed!(BinRow by (bin) in groups of 4096);

impl BinRow {
    /// The rows must be those of one neuron.
    pub fn histogram(rows: &[Self]) -> Histogram {
        Histogram::new(rows.iter().map(|row| (row.bin, row.count)).collect())
    }
}

impl Aggregate for BinRow {
    const REVISION: u32 = 2;
    const READS: &[&TableInfo] = &[ActivationRow::INFO];
    /// Most neurons fire in every shard, so a batch is hardly longer for many shards than for one.
    const SHARDS_PER_BATCH: usize = 48;
    /// A neuron.
    type Fact = Key;
    /// A whole histogram serves as one difference, so a neuron is one record however many bins it has.
    type Count = Histogram;
    type Counter = BinCounter;

    fn count(rows: &Rows, sign: i64, counter: &mut BinCounter) -> Result<()> {
        let activations = rows.of::<ActivationRow>();
        let Some(first) = activations.first() else { return Ok(()) };
        let position = rows.models.network_position(&first.network);
        let network = &rows.models.networks[position].model;
        for row in activations {
            let neuron = network.neuron_at(row.layer, row.neuron);
            let bin = network.bin(neuron, row.value);
            counter.0.entry(Key::neuron(position, neuron)).or_default().push((bin as i16, sign as i8));
        }
        Ok(())
    }

    fn rows(key: Key, histogram: Histogram, rows: &mut Vec<Self>) {
        for &(bin, count) in histogram.counts() {
            rows.push(Self { key, bin, count });
        }
    }
}

/// Each neuron's bins with their signs, in the order that they were met. It holds millions, so they are narrow.
#[derive(Default)]
pub struct BinCounter(FxHashMap<Key, Vec<(i16, i8)>>);

impl IntoIterator for BinCounter {
    type Item = (Key, Histogram);
    type IntoIter = Box<dyn Iterator<Item = Self::Item>>;

    fn into_iter(self) -> Self::IntoIter {
        let widen = |(bin, sign): (i16, i8)| (bin.into(), sign.into());
        Box::new(
            self.0
                .into_iter()
                .map(move |(neuron, bins)| (neuron, Histogram::new(bins.into_iter().map(widen).collect()))),
        )
    }
}

impl IsZero for Histogram {
    fn is_zero(&self) -> bool {
        self.counts().is_empty()
    }
}

impl Semigroup for Histogram {
    fn plus_equals(&mut self, other: &Self) {
        self.add(other);
    }
}
