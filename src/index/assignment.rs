//! What the first process of a cluster tells the others before each snapshot, so that they can build the same graph and
//! check that they would make the same rows.

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::sources::SourceUpdate;
use crate::dataflow::{Inputs, Refresh};
use crate::error::Result;
use crate::facts::fingerprint;
use crate::project::Project;
use crate::store::{Manifest, Object};

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub manifest: Manifest,
    /// For each of its sources, the position among the pipeline's. `None` for one that is being dropped.
    pub positions: Vec<Option<usize>>,
    pub refresh: Refresh,
    pub pipeline: u64,
    pub libraries: LibraryIdentity,
    /// A file that the first process has just written, which shows whether another has the same index.
    pub marker: Object,
    pub generation: u32,
    pub keeps_receipts: bool,
    pub is_rebuild: bool,
    pub is_bystander: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct LibraryIdentity {
    pub jdk_version: Option<String>,
    /// A hash of the JDK, the classpath, each module's jars, and the dialects, which a cached POM may decide.
    fingerprint: u64,
}

impl Assignment {
    pub fn new(job: &Job, inputs: &Inputs, updates: &[SourceUpdate], keeps_receipts: bool) -> Result<Self> {
        let marker = inputs.writer.put(&fastrand::u128(..).to_le_bytes(), "marker", 0)?;
        inputs.writer.flush()?;
        Ok(Self {
            manifest: inputs.manifest.clone(),
            positions: updates.iter().map(|update| update.position).collect(),
            refresh: inputs.refresh.clone(),
            pipeline: pipeline_identity(job),
            libraries: LibraryIdentity::of(&inputs.project),
            marker,
            generation: inputs.writer.generation(),
            keeps_receipts,
            is_rebuild: job.once.rebuild,
            is_bystander: job.is_bystander,
        })
    }
}

impl LibraryIdentity {
    pub fn of(project: &Project) -> Self {
        let modules: Vec<_> = project.module_fingerprints().collect();
        Self {
            jdk_version: project.jdk.as_ref().map(|jdk| jdk.version.clone()),
            fingerprint: fingerprint(&(project.shared_fingerprint(), modules, &project.dialects)),
        }
    }
}

/// Leaves out the paths, which may differ between machines.
pub fn pipeline_identity(job: &Job) -> u64 {
    let pipeline = &job.pipeline;
    let models = serde_json::json!([pipeline.embeddings, pipeline.networks]).to_string();
    fingerprint(&(job.recipe(), models, pipeline.sources.len()))
}
