//! Lets a run take up the shards that an interrupted one wrote, wherever that ran.
//!
//! Each job leaves a list of its shards. The next run takes their vectors and activations, which depend only on
//! a method's body and the models, and finds that the files it would write are there already.

use std::collections::HashSet;

use super::plan::ExtractJob;
use super::stages::Inputs;
use crate::error::Result;
use crate::facts::fingerprint;
use crate::store::{Manifest, Shard};

/// A smaller run costs less to repeat than its receipts would.
const MIN_JOBS: usize = 4;

pub struct Receipts<'r> {
    inputs: &'r Inputs<'r>,
    /// A hash of the models. `None` if no receipts are kept.
    models: Option<u64>,
    earlier: HashSet<String>,
}

impl<'r> Receipts<'r> {
    /// A single process on its own disk has the journal for slow embeddings, and little else to lose.
    pub fn new(inputs: &'r Inputs, base: &Manifest, jobs: usize) -> Result<Self> {
        let context = inputs.context;
        context.writer.forget_stock();
        let is_on = jobs >= MIN_JOBS && (context.resources.cluster.is_some() || context.writer.is_in_bucket());
        let earlier = if is_on && !context.job.once.rebuild { context.writer.take_stock()? } else { HashSet::new() };
        Ok(Self { inputs, models: is_on.then(|| fingerprint(&(base.recipe, &base.computed))), earlier })
    }

    /// Their files may be gone.
    pub fn shards_of(&self, job: &ExtractJob) -> Vec<Shard> {
        let name = self.name(job).filter(|name| self.earlier.contains(name));
        name.and_then(|name| serde_json::from_slice(&self.inputs.context.writer.receipt(&name).ok()??).ok())
            .unwrap_or_default()
    }

    pub fn leave(&self, job: &ExtractJob, shards: &[Shard]) -> Result<()> {
        let content = || serde_json::to_vec(shards).expect("it is plain data");
        self.name(job).map_or(Ok(()), |name| self.inputs.context.writer.leave_receipt(&name, content()))
    }

    fn name(&self, job: &ExtractJob) -> Option<String> {
        let place =
            (&self.inputs.updates[job.source].state.name, job.parent.map(|(_, shard)| &shard.first_path), &job.from);
        Some(format!("{:016x}", fingerprint(&(self.models?, place))))
    }
}
