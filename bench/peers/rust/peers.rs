//! rayon, tokio's scheduler and tokio's blocking pool behind `peer.h`. An option picks one.

use std::ffi::c_void;
use std::os::raw::{c_char, c_int};
use tokio::runtime::{Builder, Runtime};

extern "C" {
    fn option(name: *const c_char, fallback: u64) -> u64;
    fn tally_job(unused: *mut c_void);
    fn next_boards(board: u64, boards: &mut [u64; MAX_CHILDREN]) -> c_int;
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

// The rest repeats `fork_join.h` for rayon, since a call from C at each fork would keep `join` from being
// inlined.

// As in `recursions.h`.
const SKYNET_CHILDREN: usize = 10;
const MAX_CHILDREN: usize = 14;

#[no_mangle]
pub extern "C" fn rayon_start(threads: usize) {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().unwrap();
}

#[no_mangle]
pub extern "C" fn rayon_solve_root(solve: extern "C" fn(u64) -> u64, problem: u64) -> u64 {
    rayon::scope(|_| solve(problem))
}

/// Halves the problems with `join`, which allocates nothing, where a scope would box each task.
fn sum_of_all(solve: impl Fn(u64) -> u64 + Copy + Send, problems: &[u64]) -> u64 {
    if let [problem] = problems {
        return solve(*problem);
    }
    let (left, right) = problems.split_at(problems.len() / 2);
    let (left, right) = rayon::join(move || sum_of_all(solve, left), move || sum_of_all(solve, right));
    left + right
}

#[no_mangle]
pub extern "C" fn rayon_fibonacci(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (own, forked) = rayon::join(move || rayon_fibonacci(n - 2), move || rayon_fibonacci(n - 1));
    own + forked
}

#[no_mangle]
pub extern "C" fn rayon_skynet(range: u64) -> u64 {
    let first = range >> 32;
    let share = u64::from(range as u32) / SKYNET_CHILDREN as u64;
    if share == 0 {
        return first;
    }
    let children: [u64; SKYNET_CHILDREN] = std::array::from_fn(|i| (first + i as u64 * share) << 32 | share);
    sum_of_all(|child| rayon_skynet(child), &children)
}

#[no_mangle]
pub extern "C" fn rayon_queens(board: u64) -> u64 {
    let mut boards = [0; MAX_CHILDREN];
    match unsafe { next_boards(board, &mut boards) } {
        -1 => 1,
        0 => 0,
        count => sum_of_all(|next| rayon_queens(next), &boards[..count as usize]),
    }
}

#[no_mangle]
pub extern "C" fn rayon_fan_out(jobs: &u64) {
    rayon::scope(|scope| {
        for _ in 0..*jobs {
            scope.spawn(|_| unsafe { tally_job(std::ptr::null_mut()) });
        }
    });
}
