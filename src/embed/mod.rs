//! Embeddings: a vector for each method, which depends on that method's own syntax and nothing else.

mod blend;
pub mod code2vec;
mod features;
pub mod kernels;
pub mod matrix;
pub mod mlp;
pub mod nearest;
pub mod onnx;
mod svd;
pub mod tensors;
mod vocabulary;
pub mod word2vec;
pub mod words;

use std::sync::Arc;

use crate::error::Result;
use crate::java::Method;
use crate::pipeline::EmbeddingSettings;
use crate::progress::Progress;
use blend::Blend;
use code2vec::{Code2Vec, Paths};
pub use features::{FeatureReader, Features, Lexicon};
use onnx::Encoder;
use tensors::{TensorReader, TensorWriter};
use vocabulary::Vocabulary;
use word2vec::Word2Vec;
pub use words::Term;

/// A trained embedding of any kind.
pub struct Embedder {
    pub settings: EmbeddingSettings,
    pub model: Model,
}

pub enum Model {
    Blend(Blend),
    Word2Vec(Word2Vec),
    Code2Vec(Code2Vec),
    Onnx(Encoder),
}

/// What one kind of embedding reads from a method.
pub enum Input {
    Features(Arc<Features>),
    Sentence(Vec<Term>),
    Paths(Paths),
    Text(String),
}

impl Input {
    pub fn read(settings: &EmbeddingSettings, method: &Method, reader: &mut FeatureReader) -> Self {
        match settings {
            EmbeddingSettings::Blend(_) => Self::Features(reader.read(method)),
            EmbeddingSettings::Paragraph(it) => Self::Sentence(words::hashed_sentence(method, it.sequence, it.words)),
            EmbeddingSettings::Ast2Vec(_) => Self::Sentence(words::ast_sentence(method)),
            EmbeddingSettings::Code2Vec(it) => Self::Paths(code2vec::read(method, it)),
            EmbeddingSettings::Onnx(it) => Self::Text(words::text(method, it.words)),
        }
    }
}

/// The contents of the inputs, which are all of this variant.
macro_rules! each {
    ($inputs:expr, $variant:ident) => {
        &$inputs
            .iter()
            .filter_map(|input| if let Input::$variant(it) = input { Some(it.borrow()) } else { None })
            .collect::<Vec<_>>()
    };
}

impl Embedder {
    /// Trains on the current rayon pool, or imports a pretrained model. Also returns each epoch's loss.
    pub fn train(
        name: &str,
        settings: &EmbeddingSettings,
        inputs: &[Input],
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<f32>)> {
        use std::borrow::Borrow;
        let begin = |epochs: usize| progress.begin(&format!("training {name}"), epochs * inputs.len());
        let word2vec = |variant: word2vec::Variant| {
            begin(variant.settings.epochs.0);
            let (model, losses) = Word2Vec::train(each!(inputs, Sentence), variant, seed, progress);
            (Model::Word2Vec(model), losses)
        };
        let (model, losses) = match settings {
            EmbeddingSettings::Blend(it) => {
                begin(0);
                (Model::Blend(Blend::train(each!(inputs, Features), it, seed)), Vec::new())
            }
            EmbeddingSettings::Paragraph(it) => word2vec(it.into()),
            EmbeddingSettings::Ast2Vec(it) => word2vec(it.into()),
            EmbeddingSettings::Code2Vec(it) => {
                begin(it.epochs.0);
                let (model, losses) = Code2Vec::train(each!(inputs, Paths), it, seed, progress);
                (Model::Code2Vec(model), losses)
            }
            EmbeddingSettings::Onnx(it) => (Model::Onnx(Encoder::import(it, progress)?), Vec::new()),
        };
        Ok((Self { settings: settings.clone(), model }, losses))
    }

    pub fn dimensions(&self) -> usize {
        match &self.model {
            Model::Blend(model) => model.dimensions(),
            Model::Word2Vec(model) => model.dimensions(),
            Model::Code2Vec(model) => model.dimensions(),
            Model::Onnx(model) => model.dimensions(),
        }
    }

    /// The vector as it is stored. The input must have been read with this embedding's settings.
    pub fn embed(&self, input: &Input) -> Result<Vec<f32>> {
        let mut vector = match (&self.model, input) {
            (Model::Blend(model), Input::Features(features)) => model.embed(features),
            (Model::Word2Vec(model), Input::Sentence(sentence)) => model.embed(sentence),
            (Model::Code2Vec(model), Input::Paths(paths)) => model.embed(paths),
            // Unrounded, so that it can be compared with what the same model gives elsewhere.
            (Model::Onnx(model), Input::Text(text)) => return model.embed(text),
            _ => unreachable!("the input is of another kind of embedding"),
        };
        for value in &mut vector {
            *value = round_for_storage(*value);
        }
        if vector.iter().fold(true, |all, value| all & value.is_finite()) {
            Ok(vector)
        } else {
            Err(crate::error::Error::new("it returned NaN or infinity"))
        }
    }

    /// `None` for a kind that can only read code.
    pub fn embed_query(&self, text: &str) -> Result<Option<Vec<f32>>> {
        match &self.model {
            Model::Blend(model) => Ok(Some(model.embed_query(&FeatureReader::default().read_query(text)))),
            Model::Onnx(model) => model.embed(&words::subtokens(text).collect::<Vec<_>>().join(" ")).map(Some),
            Model::Word2Vec(_) | Model::Code2Vec(_) => Ok(None),
        }
    }

    /// The share of the inputs' terms that the model has never seen. A tokenizer knows every word.
    pub fn unknown_share<'i>(&self, inputs: impl Iterator<Item = &'i Input>) -> Option<f32> {
        let mut unknown = 0u64;
        let mut all = 0u64;
        let mut count = |vocabulary: &Vocabulary, term: &Term| {
            unknown += u64::from(vocabulary.row(*term).is_none());
            all += 1;
        };
        for input in inputs {
            match (&self.model, input) {
                (Model::Blend(model), Input::Features(it)) => {
                    for (term, _) in &it.terms {
                        count(&model.terms, term);
                    }
                }
                (Model::Word2Vec(model), Input::Sentence(it)) => {
                    for term in it {
                        count(&model.vocabulary, term);
                    }
                }
                (Model::Code2Vec(model), Input::Paths(it)) => {
                    for term in it.leaves.iter().flatten() {
                        count(&model.words, term);
                    }
                }
                _ => return None,
            }
        }
        (all > 0).then(|| unknown as f32 / all as f32)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let out = TensorWriter::default().json("settings", &self.settings);
        match &self.model {
            Model::Blend(model) => model.save(out),
            Model::Word2Vec(model) => model.save(out),
            Model::Code2Vec(model) => model.save(out),
            Model::Onnx(model) => model.save(out),
        }
        .finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let tensors = &TensorReader::new(bytes)?;
        let settings = tensors.json("settings")?;
        let model = match &settings {
            EmbeddingSettings::Blend(it) => Model::Blend(Blend::load(tensors, it)?),
            EmbeddingSettings::Paragraph(it) => Model::Word2Vec(Word2Vec::load(tensors, it.into())?),
            EmbeddingSettings::Ast2Vec(it) => Model::Word2Vec(Word2Vec::load(tensors, it.into())?),
            EmbeddingSettings::Code2Vec(it) => Model::Code2Vec(Code2Vec::load(tensors, it.dimensions.0)?),
            EmbeddingSettings::Onnx(_) => Model::Onnx(Encoder::load(tensors)?),
        };
        Ok(Self { settings, model })
    }
}

/// Rounds to bfloat16 precision. Vectors are stored as 32-bit floats, which every tool reads, and
/// the zeroed half compresses away. Whatever is computed from a vector is computed from this form.
pub fn round_for_storage(value: f32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add(0x8000) & 0xFFFF_0000)
}
