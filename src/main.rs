#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // A tree is millions of small allocations, which tree-sitter would otherwise ask of the C library.
    let allocator = tree_sitter::Allocator {
        malloc: libmimalloc_sys::mi_malloc,
        calloc: libmimalloc_sys::mi_calloc,
        realloc: libmimalloc_sys::mi_realloc,
        free: libmimalloc_sys::mi_free,
    };
    // SAFETY: no other thread and no tree-sitter object exists yet, and mimalloc aligns as malloc does.
    unsafe { tree_sitter::set_allocator(Some(allocator)) };
    dendra::cli::main()
}
