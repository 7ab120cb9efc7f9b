//! As much of ONNX's protocol buffers as dendra reads and writes. The tags are those of `onnx.proto`.

use std::collections::BTreeSet;

use prost::Message;

use crate::embed::matrix::Matrix;

const FLOAT: i32 = 1;
const INT64: i32 = 7;
const INT_ATTRIBUTE: i32 = 2;
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

macro_rules! messages {
    ($($name:ident { $($field:ident: $ty:ty = [$($encoding:tt)*],)* })*) => {$(
        #[derive(Clone, Message)]
        struct $name {
            $(#[prost($($encoding)*)] $field: $ty,)*
        }
    )*};
}

messages! {
    Model {
        ir_version: i64 = [int64, tag = "1"],
        producer: String = [string, tag = "2"],
        graph: Option<GraphProto> = [message, optional, tag = "7"],
        operator_sets: Vec<OperatorSet> = [message, repeated, tag = "8"],
    }
    OperatorSet { version: i64 = [int64, tag = "2"], }
    GraphProto {
        nodes: Vec<Node> = [message, repeated, tag = "1"],
        name: String = [string, tag = "2"],
        constants: Vec<Tensor> = [message, repeated, tag = "5"],
        inputs: Vec<Value> = [message, repeated, tag = "11"],
        outputs: Vec<Value> = [message, repeated, tag = "12"],
    }
    Node {
        inputs: Vec<String> = [string, repeated, tag = "1"],
        outputs: Vec<String> = [string, repeated, tag = "2"],
        operator: String = [string, tag = "4"],
        attributes: Vec<Attribute> = [message, repeated, tag = "5"],
    }
    Attribute {
        name: String = [string, tag = "1"],
        integer: i64 = [int64, tag = "3"],
        tensor: Option<Tensor> = [message, optional, tag = "5"],
        graph: Option<GraphProto> = [message, optional, tag = "6"],
        kind: i32 = [int32, tag = "20"],
    }
    Tensor {
        shape: Vec<i64> = [int64, repeated, tag = "1"],
        element: i32 = [int32, tag = "2"],
        name: String = [string, tag = "8"],
        data: bytes::Bytes = [bytes = "bytes", tag = "9"],
        external_data: Vec<Entry> = [message, repeated, tag = "13"],
    }
    Entry {
        key: String = [string, tag = "1"],
        value: String = [string, tag = "2"],
    }
    Value {
        name: String = [string, tag = "1"],
        ty: Option<Type> = [message, optional, tag = "2"],
    }
    Type { tensor: Option<TensorType> = [message, optional, tag = "1"], }
    TensorType {
        element: i32 = [int32, tag = "1"],
        shape: Option<Shape> = [message, optional, tag = "2"],
    }
    Shape { dimensions: Vec<Dimension> = [message, repeated, tag = "1"], }
    Dimension {
        size: Option<i64> = [int64, optional, tag = "1"],
        symbol: Option<String> = [string, optional, tag = "2"],
    }
}

fn graph_of(model: &[u8]) -> Result<GraphProto, String> {
    let model = Model::decode(model).map_err(|cause| format!("it is not a whole ONNX file ({cause})"))?;
    model.graph.ok_or_else(|| "it is not an ONNX file".into())
}

/// The tensors that come out of activation functions, in order.
pub fn activation_outputs(model: &[u8]) -> Result<Vec<String>, String> {
    const FUNCTIONS: [&str; 9] = ["Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Gelu", "Sigmoid", "Tanh", "Softplus"];
    let nodes = graph_of(model)?.nodes.into_iter();
    Ok(nodes.filter(|node| FUNCTIONS.contains(&node.operator.as_str())).flat_map(|node| node.outputs).collect())
}

/// The files in which the model keeps weights, as paths from its own folder.
pub fn external_files(model: &[u8]) -> Result<BTreeSet<String>, String> {
    let mut files = BTreeSet::new();
    let mut graphs = vec![graph_of(model)?];
    while let Some(graph) = graphs.pop() {
        let mut tensors = graph.constants;
        for attribute in graph.nodes.into_iter().flat_map(|node| node.attributes) {
            tensors.extend(attribute.tensor);
            graphs.extend(attribute.graph);
        }
        let entries = tensors.into_iter().flat_map(|tensor| tensor.external_data);
        files.extend(entries.filter(|entry| entry.key == "location").map(|entry| entry.value));
    }
    Ok(files)
}

/// Makes hidden tensors outputs of the model.
pub fn expose(model: &mut Vec<u8>, tensors: &[String]) -> Result<(), String> {
    let graph = graph_of(model)?;
    if let Some(unknown) = tensors.iter().find(|name| !graph.nodes.iter().any(|node| node.outputs.contains(name))) {
        return Err(format!("it has no tensor named `{unknown}`"));
    }
    let hidden = tensors.iter().filter(|name| !graph.outputs.iter().any(|output| output.name == **name));
    let outputs = hidden.map(|name| Value { name: name.clone(), ty: None }).collect();
    // Protocol buffers merge when they are joined, so whatever else the file holds stays as it is.
    model.extend(
        Model { graph: Some(GraphProto { outputs, ..GraphProto::default() }), ..Model::default() }.encode_to_vec(),
    );
    Ok(())
}

/// Builds a model whose inputs and outputs are batches of float vectors. Tensors are passed by name.
#[derive(Default)]
pub struct Graph(GraphProto);

impl Graph {
    pub fn input(&mut self, name: &str, size: usize) -> String {
        self.0.inputs.push(batch_of(name, size));
        name.into()
    }

    pub fn output(&mut self, name: &str, size: usize, tensor: &str) {
        let inputs = vec![tensor.into()];
        let outputs = vec![name.into()];
        self.0.nodes.push(Node { inputs, outputs, operator: "Identity".into(), attributes: Vec::new() });
        self.0.outputs.push(batch_of(name, size));
    }

    pub fn matrix(&mut self, matrix: &Matrix) -> String {
        self.constant(FLOAT, &[matrix.row_count(), matrix.cols], bytemuck::cast_slice(&matrix.data))
    }

    pub fn floats(&mut self, values: &[f32]) -> String {
        self.constant(FLOAT, &[values.len()], bytemuck::cast_slice(values))
    }

    pub fn integer(&mut self, value: usize) -> String {
        self.constant(INT64, &[1], &(value as i64).to_le_bytes())
    }

    fn constant(&mut self, element: i32, shape: &[usize], data: &[u8]) -> String {
        let name = format!("constant{}", self.0.constants.len());
        let shape = shape.iter().map(|&it| it as i64).collect();
        self.0.constants.push(Tensor {
            shape,
            element,
            name: name.clone(),
            data: data.to_vec().into(),
            external_data: Vec::new(),
        });
        name
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let [output] = self.apply_for(operator, inputs, attributes);
        output
    }

    /// For an operator with `N` outputs.
    pub fn apply_for<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, i64)],
    ) -> [String; N] {
        let outputs: [String; N] = std::array::from_fn(|at| format!("{operator}{}_{at}", self.0.nodes.len()));
        let attribute = |&(name, integer): &(&str, i64)| Attribute {
            name: name.into(),
            integer,
            kind: INT_ATTRIBUTE,
            ..Attribute::default()
        };
        self.0.nodes.push(Node {
            inputs: inputs.iter().map(|&name| name.into()).collect(),
            outputs: outputs.to_vec(),
            operator: operator.into(),
            attributes: attributes.iter().map(attribute).collect(),
        });
        outputs
    }

    pub fn finish(self) -> Vec<u8> {
        let graph = GraphProto { name: "dendra".into(), ..self.0 };
        let operator_sets = vec![OperatorSet { version: OPERATOR_SET }];
        Model { ir_version: IR_VERSION, producer: "dendra".into(), graph: Some(graph), operator_sets }.encode_to_vec()
    }
}

fn batch_of(name: &str, size: usize) -> Value {
    let dimensions = vec![
        Dimension { size: None, symbol: Some("batch".into()) },
        Dimension { size: Some(size as i64), symbol: None },
    ];
    let tensor = TensorType { element: FLOAT, shape: Some(Shape { dimensions }) };
    Value { name: name.into(), ty: Some(Type { tensor: Some(tensor) }) }
}

pub fn smallest_model() -> Vec<u8> {
    let mut graph = Graph::default();
    let input = graph.input("input", 1);
    graph.output("output", 1, &input);
    graph.finish()
}
