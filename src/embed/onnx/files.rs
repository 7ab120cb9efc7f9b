//! An ONNX model as bytes: its graph, and any files beside it that hold its weights.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::Arc;

use super::proto;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::error::{Error, Result};

pub struct ModelFiles {
    pub graph: Vec<u8>,
    /// By the name that the graph has for each, such as `model.onnx_data`.
    pub external: BTreeMap<String, Arc<[u8]>>,
}

impl ModelFiles {
    /// For a graph that holds its own weights.
    pub fn whole(graph: Vec<u8>) -> Self {
        Self { graph, external: BTreeMap::new() }
    }

    /// `read` is given each file that the graph names, as a path from the graph's folder.
    pub fn gather(graph: Vec<u8>, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let mut external = BTreeMap::new();
        for name in proto::external_files(&graph).map_err(Error::new)? {
            let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            if !Path::new(&name).components().all(stays_inside) {
                return Err(Error::new(format!("it keeps weights in `{name}`, which is outside its folder")));
            }
            let bytes = read(name.trim_start_matches("./"))?;
            external.insert(name, bytes.into());
        }
        Ok(Self { graph, external })
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        let mut out = out.bytes("onnx", &self.graph[..]);
        for (name, bytes) in &self.external {
            out = out.bytes(format!("onnx/{name}"), &bytes[..]);
        }
        out
    }

    pub fn load(tensors: &TensorReader) -> Result<Self, String> {
        let mut external = BTreeMap::new();
        for tensor in tensors.names() {
            if let Some(name) = tensor.strip_prefix("onnx/") {
                external.insert(name.into(), tensors.bytes(tensor)?.into());
            }
        }
        Ok(Self { graph: tensors.bytes("onnx")?, external })
    }
}
