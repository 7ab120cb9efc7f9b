//! Lets a run take up the shards that an interrupted one wrote, wherever that ran.
//!
//! Each extracted shard leaves a list of its files. The next run takes their vectors and activations, which depend only
//! on a method's body and the models, and finds that the files it would write are there already.

use std::collections::HashSet;

use super::handle::Handle;
use crate::error::Result;
use crate::facts::fingerprint;
use crate::store::{Manifest, Shard, Writer};

/// By default none are kept.
#[derive(Default)]
pub struct Receipts {
    /// A hash of what the rows are computed with.
    recipe: Option<u64>,
    earlier: HashSet<String>,
}

impl Receipts {
    /// A small run costs less to repeat than its receipts would. One process on its own disk has the journal for slow
    /// embeddings, and little else to lose.
    pub fn are_worthwhile(shards: usize, writer: &Writer, is_cluster: bool) -> bool {
        shards >= 4 && (is_cluster || writer.is_in_bucket())
    }

    pub fn keep(writer: &Writer, manifest: &Manifest, reuses_earlier: bool) -> Result<Self> {
        let earlier = if reuses_earlier { writer.take_stock()? } else { HashSet::new() };
        Ok(Self { recipe: Some(fingerprint(&(manifest.recipe, &manifest.computed))), earlier })
    }

    /// Its files may be gone.
    pub(super) fn find(&self, writer: &Writer, repo: &str, handle: &Handle) -> Option<Shard> {
        let name = self.name(repo, handle).filter(|name| self.earlier.contains(name))?;
        serde_json::from_slice(&writer.receipt(&name).ok()??).ok()
    }

    pub(super) fn leave(&self, writer: &Writer, repo: &str, handle: &Handle) -> Result<()> {
        let Some(name) = self.name(repo, handle) else { return Ok(()) };
        writer.leave_receipt(&name, serde_json::to_vec(&handle.shard).expect("it is plain data"))
    }

    fn name(&self, repo: &str, handle: &Handle) -> Option<String> {
        Some(format!("{:016x}", fingerprint(&(self.recipe?, repo, &handle.shard.first_path))))
    }
}
