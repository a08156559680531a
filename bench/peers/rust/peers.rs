//! rayon, tokio's scheduler and tokio's blocking pool behind `peer.h`. An option picks one.

use std::ffi::c_void;
use std::os::raw::{c_char, c_int};
use tokio::runtime::{Builder, Runtime};

extern "C" {
    fn option(name: *const c_char, fallback: u64) -> u64;
}

pub enum Peer {
    Rayon(rayon::ThreadPool),
    Tokio(Runtime),
    TokioBlocking(Runtime),
}

fn is_set(name_with_nul: &[u8]) -> bool {
    unsafe { option(name_with_nul.as_ptr().cast(), 0) != 0 }
}

#[no_mangle]
pub extern "C" fn peer_start(_min_threads: c_int, max_threads: c_int) -> &'static Peer {
    let threads = max_threads as usize;
    let peer = if is_set(b"rayon\0") {
        Peer::Rayon(rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
    } else if is_set(b"blocking\0") {
        Peer::TokioBlocking(Builder::new_current_thread().max_blocking_threads(threads).build().unwrap())
    } else {
        Peer::Tokio(Builder::new_multi_thread().worker_threads(threads).build().unwrap())
    };
    Box::leak(Box::new(peer))
}

#[no_mangle]
pub extern "C" fn peer_submit(peer: &Peer, run: extern "C" fn(*mut c_void), arg: *mut c_void) {
    // A raw pointer is not Send.
    let address = arg as usize;
    let job = move || run(address as *mut c_void);
    match peer {
        Peer::Rayon(pool) => pool.spawn(job),
        Peer::Tokio(runtime) => drop(runtime.spawn(async move { job() })),
        Peer::TokioBlocking(runtime) => drop(runtime.spawn_blocking(job)),
    }
}
