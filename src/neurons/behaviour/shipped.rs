//! The network that is built into dendra. docs/neurons.md has the command that makes it, and says how it was named.

pub const MODEL: &[u8] = include_bytes!("network.safetensors");

/// What a language model called one neuron.
pub struct Label {
    pub neuron: usize,
    pub name: &'static str,
    pub topics: &'static str,
}

pub fn labels() -> impl Iterator<Item = Label> {
    include_str!("names.tsv").lines().skip(1).map(|line| {
        let mut cells = line.split('\t');
        let mut cell = || cells.next().expect("each line has every column");
        Label { neuron: cell().parse().expect("the first column is a number"), name: cell(), topics: cell() }
    })
}
