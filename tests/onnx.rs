//! ONNX models, with the real runtime and Xenova/all-MiniLM-L6-v2.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use dendra::embed::onnx::proto::Graph;

use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, feed, succeeded, themed};

/// Downloaded once, by the `transformer` pipeline, into a cache that outlives the tests.
static MINILM: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut fixture = Fixture::with("//- A.java\nclass A { void a() {} }");
    fixture.cache = std::env::var_os("MODEL_CACHE").expect("`tests/run` sets it").into();
    fixture.update(&["--pipeline", "transformer"]);
    assert_eq!(fixture.sql("SELECT embedding, len(vector) FROM embeddings ORDER BY 1"), ["blend|256", "minilm|384"]);
    fixture.cache.join("dendra/models/Xenova/all-MiniLM-L6-v2/main")
});

fn encoder(more: &str) -> String {
    format!("[training]\nmin_methods = 4\n[embeddings.text]\nkind = 'onnx'\nmodel = {:?}\n{more}", *MINILM)
}

#[test]
fn vectors_match_pythons_and_long_methods_are_read_in_windows() {
    let long = format!("class Long {{ void sendAll() {{ {} closeSocket(); }} }}", "writeLine(header); ".repeat(150));
    let fixture = Fixture::with(&format!(
        "//- A.java\nclass A {{ int größe() {{ return items.size(); /* all */ }} }}\n//- Long.java\n{long}"
    ));
    fixture.update_with(&encoder(""));
    let texts = [
        "int größe return items size".into(),
        format!("void send all {}close socket", "write line header ".repeat(150)),
    ];
    fixture.file("texts.json", serde_json::json!(texts).to_string());
    let mut python = Command::new("python3");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/bench/peers/encoder.py")).arg("1").arg(&*MINILM);
    succeeded(feed(python.current_dir(fixture.path("")), ""));
    let theirs: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(fixture.path("vectors.f32")).unwrap());
    let ours = fixture.sql("SELECT unnest(vector) FROM (FROM embeddings JOIN methods USING (method_id) ORDER BY path)");
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours.parse::<f32>().unwrap() - theirs).abs() < 1e-4));

    fixture.commit(&format!("{SHOP}\n//- Link.java\nclass Link {{ void closeSocket() {{ socket.close(); }} }}"));
    fixture.update(&["--workers", "3"]);
    fixture.verify();
    assert_has(&fixture.ok(&["similar", "OrdersTest.saves", "--limit", "3"]), &["Orders#save("]);
    // No word of the query is in the code.
    assert_eq!(fixture.json(&["search", "hang up the network connection"])["results"][0]["name"], "closeSocket");
}

#[test]
fn an_interrupted_run_resumes_where_it_was() {
    let fixture = Fixture::with(&themed());
    let pipeline = fixture.file("pipeline.toml", encoder(""));
    let mut first = fixture
        .command(&["index", "shop", "--pipeline", &pipeline, "--workers", "1"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let journal = || Some(fixture.index.join("journal").read_dir().ok()?.next()?.ok()?.path());
    let record = 16 + 4 * 384;
    while journal().is_none_or(|path| path.metadata().unwrap().len() < 2 * record as u64) {
        assert!(first.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    first.kill().and_then(|()| first.wait()).unwrap();

    // A vector that only the journal can have supplied, and after it a record that the crash tore.
    let mut bytes = std::fs::read(journal().unwrap()).unwrap();
    bytes[8..12].copy_from_slice(&42f32.to_le_bytes());
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[..record - 8]);
    bytes[record - 8..record].copy_from_slice(&checksum.to_le_bytes());
    bytes[record + 8..record + 12].copy_from_slice(&43f32.to_le_bytes());
    std::fs::write(journal().unwrap(), bytes).unwrap();
    fixture.update(&["--pipeline", &pipeline]);
    assert_eq!(fixture.sql("SELECT vector[1] FROM embeddings WHERE vector[1] > 1"), ["42.0"]);
    assert!(journal().is_none());
}

#[test]
fn a_hidden_layer_of_an_encoder_can_be_mined() {
    let fixture = Fixture::with(SHOP);
    let mined = "normalise = false\noutput = '/encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0'\npooling = 'max'\n\
                 [networks.hidden]\nkind = 'direct'\nembedding = 'text'";
    fixture.fails(
        &["index", "shop", "--pipeline", &fixture.file("p.toml", encoder("output = 'nowhere'"))],
        1,
        &["no tensor named `nowhere`"],
    );
    fixture.update_with(&encoder(mined));
    assert_eq!(fixture.value("SELECT count(*), max(fire_rate) > 0 FROM neurons"), "1536|true");
}

#[test]
fn exported_autoencoders_give_the_same_activations_in_the_runtime() {
    let fixture = Fixture::with(&themed());
    let own = format!("{TINY_MODELS}[networks.dense]\nkind = 'dense'\nepochs = 3\n");
    fixture.update_with(&own);
    for name in &["sparse", "dense"] {
        fixture.ok(&["neurons", "export", "--network", name, "--out", &format!("{name}.onnx")]);
    }
    let layers = "layers = ['layer0', 'layer1', 'layer2']";
    fixture.update_with(&format!(
        "{own}[networks.sparse2]\nkind = 'onnx'\nmodel = 'sparse.onnx'\n{layers}\n[networks.dense2]\nkind = 'onnx'\nmodel = 'dense.onnx'\n{layers}\n\
         [networks.found]\nkind = 'onnx'\nmodel = 'dense.onnx'"
    ));
    for name in ["sparse", "dense"] {
        let gaps = format!(
            "SELECT count(DISTINCT layer), max(abs(coalesce(a.value, 0) - coalesce(b.value, 0))) < 1e-4 FROM (FROM activations WHERE \
             network = '{name}') a FULL JOIN (FROM activations WHERE network = '{name}2') b USING (method_id, layer, neuron)"
        );
        assert_eq!(fixture.value(&gaps), "3|true");
    }
    assert_eq!(fixture.value("SELECT count(DISTINCT layer) FROM neurons WHERE network = 'found'"), "5");
    fixture.commit(SHOP);
    fixture.update(&[]);
    fixture.verify();
}

#[test]
fn bad_models_are_refused_by_name_and_nothing_is_published() {
    let fixture = Fixture::with(&themed());
    let refuses = |pipeline: &str, phrases: &[&str]| {
        fixture.fails(&["index", "shop", "--pipeline", &fixture.file("pipeline.toml", pipeline)], 1, phrases);
        assert!(!fixture.index.join("manifest.json").exists());
    };
    let local = "[embeddings.text]\nkind = 'onnx'\nmodel = 'local'";
    refuses(local, &["`text`", "local is not a folder"]);
    fixture.file("local/tokenizer.json", std::fs::read(MINILM.join("tokenizer.json")).unwrap());
    refuses(local, &["has no onnx/model.onnx or model.onnx"]);
    fixture.file("local/model.onnx", &std::fs::read(MINILM.join("onnx/model.onnx")).unwrap()[..100_000]);
    refuses(local, &["local/model.onnx", "not a whole ONNX file"]);
    refuses(&encoder("window = 600"), &["model.onnx", "cannot run it"]);

    // The square root of a negative number, which the trial vector does not have.
    let mut graph = Graph::default();
    let input = graph.input("vector", 43);
    let root = graph.apply("Sqrt", &[&input], &[]);
    graph.output("root", 43, &root);
    fixture.file("local/model.onnx", graph.finish());
    refuses(local, &["local/model.onnx", "wants the input `vector`"]);
    let network = "[networks.mine]\nkind = 'onnx'\nmodel = 'local/model.onnx'\nlayers = ['root']";
    refuses(&format!("{TINY_MODELS}{network}"), &["the network `mine`", "NaN"]);
    refuses(&format!("{}{network}", TINY_MODELS.replace("= 12", "= 13")), &["local/model.onnx", "[1, 44]"]);
}

#[test]
fn a_failed_download_or_a_missing_runtime_says_what_to_do() {
    let fixture = Fixture::with(SHOP);
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = hub.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n{\"cut").unwrap();
    });
    let message = |variable: &str, value: &str| {
        let mut command = fixture.command(&["index", "shop", "--pipeline", "transformer"]);
        let output = command.env("HF_ENDPOINT", &address).env_remove("HF_TOKEN").env(variable, value).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    assert_has(
        &message("ORT_DYLIB_PATH", "/nowhere/libonnxruntime.so"),
        &["cannot load ONNX Runtime", "pip install onnxruntime"],
    );
    assert_has(&message("ORT_DYLIB_PATH", ""), &["`minilm`", "cannot download", "tokenizer.json"]);
    assert!(!fixture.index.join("manifest.json").exists() && !fixture.cache.exists());
    // The default pipeline needs neither.
    assert!(fixture.command(&["index", "shop"]).env("ORT_DYLIB_PATH", "/nowhere").output().unwrap().status.success());
}

/// Serves a folder as a hub would: only with the token, and by way of a redirect within the host.
fn private_hub(root: PathBuf) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) = match path.split_once("/resolve/main/") {
                _ if !head.iter().any(|line| line.ends_with("Bearer ours")) => ("401 No".into(), Vec::new()),
                Some((_, name)) => (format!("307 Moved\r\nLocation: /{name}"), Vec::new()),
                None => std::fs::read(root.join(&path[1..]))
                    .map_or(("404 No".into(), Vec::new()), |it| ("200 OK".into(), it)),
            };
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    address
}

#[test]
fn a_private_model_with_external_weights_is_pooled_as_it_says() {
    const VECTOR: &str = "SELECT vector FROM embeddings";
    let mut fixture = Fixture::with("//- A.java\nclass A { int size() { return items.length; } }");
    fixture.update_with(&encoder("pooling = 'cls'"));
    let expected = fixture.value(VECTOR);

    fixture.file("hub/tokenizer.json", std::fs::read(MINILM.join("tokenizer.json")).unwrap());
    fixture.file("hub/onnx/.keep", "");
    let split = "import onnx, sys\n\
                 onnx.save(onnx.load(sys.argv[1]), sys.argv[2], save_as_external_data=True, location='model.onnx_data')";
    let models = [MINILM.join("onnx/model.onnx"), fixture.path("hub/onnx/model.onnx")];
    succeeded(feed(Command::new("python3").args(["-c", split]).args(models), ""));
    fixture.file("hub/1_Pooling/config.json", r#"{"embedding_dimension": 384, "pooling_mode": "cls"}"#);
    fixture.variables = vec![("HF_ENDPOINT", private_hub(fixture.path("hub"))), ("HF_TOKEN", "ours".into())];
    fixture.index = fixture.path("private");
    fixture.update_with("[embeddings.text]\nkind = 'onnx'\nmodel = 'team/model'");
    assert_eq!(fixture.value(VECTOR), expected);
    // The index holds the weights too.
    std::fs::remove_dir_all(&fixture.cache).unwrap();
    fixture.verify();

    let local = fixture.file("local.toml", "[embeddings.text]\nkind = 'onnx'\nmodel = 'hub'");
    let retrain = ["index", "--retrain", "--pipeline", &local];
    fixture.file("hub/1_Pooling/config.json", r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#);
    fixture.ok(&retrain);
    assert_eq!(fixture.value(VECTOR), expected);
    for config in [r#"{"pooling_mode": "weightedmean"}"#, r#"{"pooling_mode": ["cls", "mean"]}"#] {
        fixture.file("hub/1_Pooling/config.json", config);
        fixture.fails(&retrain, 1, &["pools by", "not implemented"]);
    }
    fixture.file("hub/modules.json", r#"[{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]"#);
    fixture.fails(&retrain, 1, &["`Dense` module"]);
}
