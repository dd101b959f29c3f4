//! Pickles that are not data, lie about their sizes, or unfold without end.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::python::*;
use crate::{fixture, read_with};

#[track_caller]
fn fails(bytes: &[u8], code: &str, words: &str) {
    let failure = read_with(json!({}), bytes).unwrap_err();
    assert!(failure.code == code && failure.message.contains(words), "{failure:?}");
}

fn cell(value: Code) -> Vec<u8> {
    dumps(dict(&[("x", value)]))
}

#[test]
fn any_other_global_fails_the_file_with_its_name() {
    for name in [
        "posix.getcwd",
        "builtins.eval",
        "pandas.io.pickle.read_pickle",
        "mine.DataFrame",
        "__main__.Stroke",
    ] {
        fails(&cell(call(name, &[])), "unknown_global", &format!("`{name}`"));
    }
    // Even one that is dropped again, or is named in the older ways.
    fails(&cell([global("math.pi"), b"0N".into()].concat()), "unknown_global", "`math.pi`");
    fails(b"\x80\x02cmath\nsqrt\n.", "unknown_global", "`math.sqrt`");
    fails(b"\x80\x02(imath\nsqrt\n.", "unknown_global", "`math.sqrt`");
    let method = call("builtins.getattr", &[global("pandas.DataFrame"), text("head")]);
    fails(&cell(method), "unknown_global", "`builtins.getattr`");
    fails(&cell(call("_codecs.encode", &[text("a"), text("rot13")])), "unknown_global", "encode");
}

#[test]
fn what_is_no_table_says_so() {
    fails(b"a,b\n1,2\n", "damaged", "no pickle of protocol 2 to 5 starts at byte 0");
    fails(&[cell(int(1)), b"junk".into()].concat(), "damaged", "at byte 22");
    fails(&dumps(list(&[int(1)])), "unsupported", "neither a DataFrame nor dicts");
    fails(b"\x80\x05\x97.", "unsupported", "kept outside");
    fails(
        &dumps(frame(1, 1, &[(ndarray("c16", &[1, 1], "C", &[0; 16]), 0..1)])),
        "unsupported",
        "`c16`",
    );
}

#[test]
fn no_length_is_believed() {
    for opcode in [0x8d, 0x8e, 0x96] {
        fails(&dumps([&[opcode][..], &u64::MAX.to_le_bytes()].concat()), "damaged", "cut short");
    }
    fails(&dumps(b"Nr\xff\xff\xff\xff".into()), "damaged", "memo");
    let one_column = |rows, values| dumps(frame(1, rows, &[(values, 0..1)]));
    fails(&one_column(1 << 40, ndarray("i8", &[1, 1 << 40], "C", &[0; 8])), "damaged", "data");
    fails(&one_column(2, ndarray("i8", &[1, 1], "C", &[0; 8])), "damaged", "length");
    fails(
        &one_column(2, arrow_array("int64", 2, 0, &[none(), bytes(&[0; 8])])),
        "damaged",
        "buffer",
    );
    fails(&one_column(1 << 39, arrow_array("null", 1 << 39, 0, &[])), "too_large", "10000 times");
    fails(&dumps(frame(1 << 40, 0, &[])), "too_many_columns", "16384");
    let keys: Vec<_> = (0..20_000).map(|n| dict(&[(&n.to_string(), none())])).collect();
    fails(&dumps(list(&keys)), "too_many_columns", "16384");
}

#[test]
fn shared_and_nested_values_have_limits() {
    let nested = |levels| [none(), vec![0x85; levels]].concat();
    assert!(read_with(json!({}), &cell(nested(30))).is_ok());
    fails(&cell(nested(31)), "too_deep", "30 levels");
    fails(&cell(nested(1_000_000)), "too_deep", "30 levels");
    fails(&cell(b"]\x94h\x00a".into()), "too_deep", "holds itself");
    // Each list has the one before it three times.
    fails(&cell([none(), b"22\x87".repeat(29)].concat()), "too_large", "one value");
    let heavy = [dict(&[("x", text("x".repeat(100_000)))]), b"2".repeat(100_000)].concat();
    fails(&dumps(list(&[heavy])), "too_large", "10000 times");
    let wide: Vec<_> = (0..20).map(|n| [text(n.to_string()), b"h\x00".into()].concat()).collect();
    let wide = [text("x".repeat(100_000)), b"\x940}(".into(), wide.concat(), b"u".into()].concat();
    for many in [wide, b"]".repeat(100_000), b"(".repeat(100_000), text("x".repeat(2_000_000))] {
        let failure = read_with(json!({"max_memory": 1_000_000}), &dumps(many)).unwrap_err();
        assert!(failure.message.contains("`max_memory`"), "{failure}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_ends_in_order(
        name in prop::sample::select(&["pandas-1.5.3-protocol-5.pkl", "pandas-3.1.2-protocol-5.pkl"]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..3),
    ) {
        let mut bytes = fixture(name);
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Err(failure) = read_with(json!({}), &bytes) {
            prop_assert!(!["panic", "reader"].contains(&&*failure.code), "{failure:?}");
        }
    }

    #[test]
    fn offsets_are_taken_just_where_they_cut_text(
        letters in "[abé]{0,4}",
        offsets in prop::collection::vec(prop_oneof![9 => 0..6_i64, 1 => prop::sample::select(&[-1, 1 << 31, (1 << 32) + 1, i64::MIN])], 2..5),
    ) {
        let cut = |pair: &[i64]| Some(json!({"0": letters.get(pair[0] as usize..pair[1] as usize)?}));
        let expected: Option<Vec<_>> = offsets.windows(2).map(cut).collect();
        let (rows, ends) = (offsets.len() as i64 - 1, offsets.iter().flat_map(|offset| offset.to_le_bytes()));
        let buffers = [none(), bytes(&ends.collect::<Vec<_>>()), bytes(letters.as_bytes())];
        let file = dumps(frame(1, rows, &[(arrow_array("large_string", rows, 0, &buffers), 0..1)]));
        // Values that are all empty touch no byte, so it does not count where they lie.
        prop_assume!(offsets.iter().any(|&offset| offset != offsets[0]));
        let found = read_with(json!({}), &file);
        prop_assert!(!found.as_ref().is_err_and(|failure| failure.code == "panic"));
        prop_assert_eq!(found.ok().map(|read| read.rows), expected);
    }
}
