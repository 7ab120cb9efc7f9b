//! The `call_ngrams` table. Under the empty context it also holds each name's total, which users do not see.

use rustc_hash::FxHashMap;

use super::kinds::{Aggregate, Facts, Rows};
use super::methods::MethodRow;
use crate::complete::ngram::{Ngram, last_name, ngrams};
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::store::{Table, TableInfo};
use crate::{keyed, table};

table! {
    /// How often each name is called after each context. Every call is counted once.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct NgramRow in "call_ngrams" {
        key: Key as Delta,
        /// The last four of the method's name and its earlier calls, separated by spaces.
        context: Text as Plain,
        /// The name called next.
        callee: Text as Plain,
        /// How often.
        count: i64,
    }
}

keyed!(NgramRow by (context, callee) in groups of 4096);

impl Aggregate for NgramRow {
    const READS: &[&TableInfo] = &[MethodRow::INFO];
    const PUBLIC_ROWS: Option<&str> = Some("context <> ''");
    type Fact = Ngram;
    type Count = i64;
    type Counter = FxHashMap<Ngram, i64>;

    fn count(rows: &Rows, sign: i64, counter: &mut Self::Counter) -> Result<()> {
        for method in rows.of::<MethodRow>() {
            for (context, callee) in ngrams(&method.name, &method.call_sequence) {
                *counter.entry((Text::default(), callee.clone())).or_default() += sign;
                *counter.entry((context, callee)).or_default() += sign;
            }
        }
        Ok(())
    }

    /// Differential would hold every n-gram in memory until the end. The sink adds them up as it merges.
    fn sum(counts: Facts<'_, Ngram, i64>) -> Facts<'_, Ngram, i64> {
        counts
    }

    fn rows((context, callee): Ngram, count: i64, rows: &mut Vec<Self>) {
        let key = Key::ngrams_after(last_name(&context));
        rows.push(Self { key, context, callee, count });
    }

    fn is_public(&self) -> bool {
        !self.context.is_empty()
    }
}
