//! The internal `structures` table, which an index has if it has a behaviour network. Tags are scored from it.

use super::kinds::{FromModels, Modelled, Parts};
use crate::error::{Error, Result};
use crate::facts::{MethodId, to_bytes};
use crate::java::Method;
use crate::java::structure::Structure;
use crate::store::{Blob, Manifest, Table};
use crate::table;

/// Raise it when a structure is read or stored differently.
const REVISION: u64 = 1;

table! {
    /// Each method's simplified syntax tree.
    pub struct StructureRow in "structures" {
        method_id: MethodId as Plain,
        structure: Blob as Plain,
    }
}

impl StructureRow {
    pub fn pack(method: &Method) -> Blob {
        Blob(to_bytes(&Structure::read(method.syntax)))
    }

    pub fn unpack(structure: &Blob) -> Result<Structure> {
        postcard::from_bytes(&structure.0).map_err(Error::wrap)
    }
}

impl FromModels for StructureRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        let network = manifest.models.behaviour_network();
        Ok(network.map(|_| (Self::INFO.name.into(), REVISION)).into_iter().collect())
    }

    fn rows(_: &str, shard: &Modelled) -> Vec<Self> {
        let methods = shard.methods.iter();
        methods.map(|&(method_id, outputs)| Self { method_id, structure: outputs.structure().clone() }).collect()
    }
}
