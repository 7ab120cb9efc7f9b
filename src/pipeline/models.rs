//! The pipeline's embeddings and networks. Each is a table whose `kind` decides its other keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use super::Within;

/// Declares a table's keys, each with its default.
macro_rules! settings {
    ($(#[$doc:meta])* pub struct $name:ident { $($(#[$attribute:meta])* $key:ident: $ty:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $key: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

macro_rules! choices {
    ($($(#[$doc:meta])* pub enum $name:ident { $($(#[$choice_doc:meta])* $choice:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name {
            $($(#[$choice_doc])* $choice,)*
        }
    )*};
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum EmbeddingSettings {
    Blend(BlendSettings),
    Paragraph(ParagraphSettings),
    Ast2Vec(Ast2VecSettings),
    Code2Vec(Code2VecSettings),
    Onnx(EncoderSettings),
}

settings! {
    /// The default embedding, which joins a method's topic, name, syntax and structure.
    pub struct BlendSettings {
        /// Dimensions for the words, calls, types and constructs that a method uses.
        topic_dimensions: Within<1, 1024> = Within(128),
        /// Dimensions for the words of its name.
        name_dimensions: Within<1, 1024> = Within(96),
        /// Dimensions for the shape of its syntax tree.
        syntax_dimensions: Within<1, 256> = Within(21),
    }
}

settings! {
    /// Paragraph vectors (doc2vec).
    pub struct ParagraphSettings {
        architecture: Architecture = Architecture::Dbow,
        objective: Objective = Objective::Negative,
        sequence: Sequence = Sequence::Tokens,
        words: Words = Words::Names,
        dimensions: Within<1, 2048> = Within(300),
        /// How far to each side `dm` looks. `dbow` has no window.
        window: Within<1, 100> = Within(5),
        /// Noise words for each real one, under the `negative` objective.
        negative: Within<1, 64> = Within(5),
        /// Rarer words are left out.
        min_count: Within<1, 1_000_000> = Within(5),
        epochs: Within<1, 1000> = Within(10),
    }
}

settings! {
    /// The mean of word2vec vectors for words taken from the syntax tree.
    pub struct Ast2VecSettings {
        dimensions: Within<1, 2048> = Within(300),
        /// How far to each side a word's context reaches.
        window: Within<1, 100> = Within(5),
        /// Noise words for each real one.
        negative: Within<1, 64> = Within(5),
        /// Rarer words are left out.
        min_count: Within<1, 1_000_000> = Within(5),
        epochs: Within<1, 1000> = Within(5),
    }
}

settings! {
    /// Attention over the paths between a method's leaves, trained to predict its hidden name.
    pub struct Code2VecSettings {
        /// Of a leaf and of a path. A method's vector has three times as many.
        dimensions: Within<1, 512> = Within(128),
        words: Words = Words::Subtokens,
        /// The most paths to read in one method.
        paths: Within<1, 2000> = Within(200),
        /// The most edges in a path.
        path_length: Within<2, 16> = Within(8),
        /// How far apart the two children at the top of a path may be.
        path_width: Within<1, 8> = Within(2),
        /// Leaves, paths and names that fewer methods have are left out.
        min_count: Within<1, 1_000_000> = Within(3),
        epochs: Within<1, 1000> = Within(6),
    }
}

settings! {
    /// A pretrained text encoder in ONNX form.
    pub struct EncoderSettings {
        /// A folder, or else a name on Hugging Face.
        model: String = "Xenova/all-MiniLM-L6-v2".into(),
        /// The branch, tag or commit on Hugging Face.
        revision: String = "main".into(),
        /// The ONNX file within the model. By default, `onnx/model.onnx` or `model.onnx`.
        file: Option<String> = None,
        /// The tensor to pool, which may be a hidden one. By default, the model's own output.
        output: Option<String> = None,
        /// By default, what the model's `1_Pooling/config.json` says, or else `mean`.
        pooling: Option<Pooling> = None,
        /// Whether to scale vectors to unit length.
        normalise: bool = true,
        words: Words = Words::Subtokens,
        /// The tokens in one window. By default, the model's own limit, up to 256.
        window: Option<Within<8, 32_768>> = None,
        /// What follows this many windows is not read.
        max_windows: Within<1, 1024> = Within(8),
        /// Where a relative `model` starts.
        #[serde(skip)]
        folder: PathBuf = PathBuf::new(),
    }
}

choices! {
    pub enum Architecture {
        /// PV-DBOW: the method's vector alone predicts each of its words.
        Dbow,
        /// PV-DM: it does so together with the words nearby.
        Dm,
    }
    pub enum Objective {
        /// Negative sampling.
        Negative,
        /// Hierarchical softmax.
        Hierarchical,
    }
    pub enum Sequence {
        /// Every token of the method.
        Tokens,
        /// Its name, then the names that it calls.
        Calls,
    }
    pub enum Words {
        /// Identifiers stay whole.
        Names,
        /// Identifiers are split into lower-case words.
        Subtokens,
    }
    pub enum Pooling {
        Mean,
        /// The first token.
        Cls,
        Max,
        /// The last token.
        Last,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum NetworkSettings {
    Behaviour(BehaviourSettings),
    Sparse(SparseSettings),
    Dense(DenseSettings),
    Onnx(ForeignSettings),
    Direct(DirectSettings),
}

const DEFAULT_EMBEDDING: &str = "blend";

settings! {
    /// A sparse autoencoder over the structure of fragments of code. It needs no embedding.
    pub struct BehaviourSettings {
        /// Whether to use the one that is built into dendra. If not, one is trained, with the other keys.
        shipped: bool = true,
        neurons: Within<1, 65_536> = Within(8192),
        /// How many neurons may explain one fragment in training.
        active: Within<1, 64> = Within(6),
        /// Passes over the training sample.
        epochs: Within<1, 1000> = Within(11),
    }
}

settings! {
    /// A sparse autoencoder, in which only the strongest few neurons fire.
    pub struct SparseSettings {
        /// The embedding that the network reads.
        embedding: String = DEFAULT_EMBEDDING.into(),
        /// By default 2,048, or 4,096 when it is trained on over 50,000 methods.
        neurons: Option<Within<1, 65_536>> = None,
        /// How many neurons may fire for one method.
        active: Within<1, 64> = Within(16),
        /// Passes over the training sample.
        epochs: Within<0, 1000> = Within(3),
        /// Whether to add the layers for body and shape, where the embedding is a `blend`.
        broad_layers: bool = true,
    }
}

settings! {
    /// The dense autoencoder of the neuron-mining paper.
    pub struct DenseSettings {
        /// The embedding that the network reads.
        embedding: String = DEFAULT_EMBEDDING.into(),
        epochs: Within<1, 1000> = Within(50),
        /// How many to train. Those after the first serve only the correlation ranking.
        models: Within<1, 100> = Within(1),
    }
}

settings! {
    /// An ONNX model that takes one vector of the embedding.
    pub struct ForeignSettings {
        /// The embedding that the network reads.
        embedding: String = DEFAULT_EMBEDDING.into(),
        /// The ONNX file.
        model: String = "model.onnx".into(),
        /// The tensors to mine. By default, the output of each activation function.
        layers: Vec<String> = Vec::new(),
        /// Where a relative `model` starts.
        #[serde(skip)]
        folder: PathBuf = PathBuf::new(),
    }
}

settings! {
    /// Each dimension of the embedding is a neuron. This mines a hidden layer of an ONNX encoder.
    pub struct DirectSettings {
        /// The embedding that the network reads.
        embedding: String = DEFAULT_EMBEDDING.into(),
    }
}

impl NetworkSettings {
    /// `None` for a network that reads structure instead.
    pub fn embedding(&self) -> Option<&str> {
        match self {
            Self::Behaviour(_) => None,
            Self::Sparse(SparseSettings { embedding, .. })
            | Self::Dense(DenseSettings { embedding, .. })
            | Self::Onnx(ForeignSettings { embedding, .. })
            | Self::Direct(DirectSettings { embedding }) => Some(embedding),
        }
    }
}

pub trait Kinded: DeserializeOwned {
    const DEFAULT_KIND: &str;

    fn from_table(mut table: toml::Table) -> Result<Self, toml::de::Error> {
        table.entry("kind").or_insert(Self::DEFAULT_KIND.into());
        table.try_into()
    }
}

impl Kinded for EmbeddingSettings {
    const DEFAULT_KIND: &str = "blend";
}

impl Kinded for NetworkSettings {
    const DEFAULT_KIND: &str = "sparse";
}

pub fn by_name<'de, D: Deserializer<'de>, T: Kinded>(deserializer: D) -> Result<BTreeMap<String, T>, D::Error> {
    let tables = BTreeMap::<String, toml::Table>::deserialize(deserializer)?.into_iter();
    tables.map(|(name, table)| Ok((name, T::from_table(table).map_err(serde::de::Error::custom)?))).collect()
}

type Keys = BTreeMap<Spanned<String>, toml::Value>;

/// Where the models' keys stand in the file. serde forgets that when it reads a tagged table.
#[derive(Default, Deserialize)]
pub struct Positions {
    #[serde(default)]
    embeddings: BTreeMap<String, Keys>,
    pub networks: Option<BTreeMap<String, Keys>>,
}

impl Positions {
    /// The offset of a wrong key, and what is wrong with it.
    pub fn mistake(&self) -> Option<(usize, String)> {
        fn check<T: Kinded>(keys: &Keys) -> Option<(usize, String)> {
            let kind = keys.get_key_value("kind");
            kind.into_iter().chain(keys).find_map(|entry| {
                let alone = kind.into_iter().chain([entry]).map(|(key, value)| (key.get_ref().clone(), value.clone()));
                T::from_table(alone.collect()).err().map(|error| (entry.0.span().start, error.message().into()))
            })
        }
        let mut networks = self.networks.iter().flat_map(BTreeMap::values);
        (self.embeddings.values().find_map(check::<EmbeddingSettings>))
            .or_else(|| networks.find_map(check::<NetworkSettings>))
    }

    pub fn of_input(&self, network: &str) -> Option<usize> {
        let keys = self.networks.as_ref()?.get(network)?;
        Some(keys.get_key_value("embedding").or(keys.first_key_value())?.0.span().start)
    }
}
