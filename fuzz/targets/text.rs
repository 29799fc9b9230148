//! Tables, Cassandra files, DRN, and the explicit files of PRISM and Storm. The seed corpus selects the format.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| certmdp_fuzz::check_invariants(input));
