#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started, so none is reading the environment.
    unsafe { std::env::set_var(dendra::embed::onnx::runtime::NO_TELEMETRY, "1") };
    // By default freed pages are kept for a second, so one phase's peak is added to the next one's.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 200);
    dendra::cli::main()
}
