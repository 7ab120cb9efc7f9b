//! The hidden layers of a user's ONNX model, which takes one vector of an embedding.

use ort::value::Tensor;

use crate::embed::onnx::files::ModelFiles;
use crate::embed::onnx::proto;
use crate::embed::onnx::runtime::{self, Sessions};
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::error::{Error, IoContext, Result};
use crate::pipeline::ForeignSettings;

pub struct Foreign {
    sessions: Sessions,
    /// Each mined tensor's name and size.
    layers: Vec<(String, usize)>,
}

impl Foreign {
    pub fn import(settings: &ForeignSettings, inputs: usize) -> Result<Self> {
        runtime::identity()?;
        let path = settings.folder.join(&settings.model);
        let refused = |error: Error| error.about(format!("cannot use {}", path.display()));
        let mut model = std::fs::read(&path).doing("read", &path)?;
        let mut names = settings.layers.clone();
        if names.is_empty() {
            names = proto::activation_outputs(&model).map_err(Error::new).map_err(refused)?;
        }
        if names.is_empty() {
            return Err(refused(
                Error::new("it has no activation function").hint("name the tensors to mine in `layers`"),
            ));
        }
        proto::expose(&mut model, &names).map_err(Error::new).map_err(refused)?;
        let read = |name: &str| {
            let beside = path.with_file_name(name);
            std::fs::read(&beside).doing("read", &beside)
        };
        let model = ModelFiles::gather(model, read).map_err(refused)?;
        let mut foreign =
            Self { sessions: Sessions::new(model), layers: names.into_iter().map(|name| (name, 0)).collect() };
        let trial = foreign.layer_values(&vec![0.1; inputs]).map_err(|error| {
            refused(error)
                .hint(format!("it must be a whole ONNX file, whose one input is floats of shape [1, {inputs}]"))
        })?;
        for ((_, size), values) in foreign.layers.iter_mut().zip(trial) {
            *size = values.len();
        }
        Ok(foreign)
    }

    pub fn layer_sizes(&self) -> Vec<usize> {
        self.layers.iter().map(|(_, size)| *size).collect()
    }

    /// Every mined value. Vectors go one at a time, since a runtime may round differently in a batch.
    pub fn run(&self, vector: &[f32]) -> Result<Vec<f32>> {
        let layers = self.layer_values(vector)?;
        if layers.iter().map(Vec::len).eq(self.layer_sizes()) {
            Ok(layers.concat())
        } else {
            Err(Error::new("the size of a layer depends on the input"))
        }
    }

    fn layer_values(&self, vector: &[f32]) -> Result<Vec<Vec<f32>>> {
        self.sessions.with(|session| {
            let outputs = session.run([Tensor::from_array(([1, vector.len()], vector.to_vec()))?.into()])?;
            self.layers.iter().map(|(name, _)| Ok(runtime::finite_output(&outputs, name)?.1.to_vec())).collect()
        })
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        self.sessions.model.save(out).json("layers", &self.layers)
    }

    pub fn load(tensors: &TensorReader) -> Result<Self, String> {
        Ok(Self { sessions: Sessions::new(ModelFiles::load(tensors)?), layers: tensors.json("layers")? })
    }
}
