//! Grammars as vendors ship them, and mistakes in them.

use serde_json::json;
use twoport_asn1::{Asn1Options, Asn1Reader};
use twoport_core::Reader;

use crate::{CALLS, bytes, configure, read, reader, refused, tlv};

#[test]
fn untidy_text_reads_as_tidy_text() {
    let utf16: Vec<u8> = "\u{feff}R ::= SEQUENCE { a [0] INTEGER }"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let grammars: [&[u8]; 10] = [
        b"R ::= SEQUENCE { a [0] INTEGER }",
        b"R ::= SEQUENCE { a [0] INTEGER, }\nEND\x1a",
        b"-----\n---- Records ----\n------- R -------\nR ::= SEQUENCE { a [0] -- inline -- INTEGER }",
        b"-- Gr\xfc\xdfe \x96 it's \"odd\r\nR ::= SEQUENCE {\ra [0] INTEGER -- last\r}",
        b"/* one /* two */ */ R::=SEQUENCE{a[0]INTEGER(0..MAX)(1|2,...),...}",
        b"M { iso(1) 2 } DEFINITIONS IMPLICIT TAGS EXTENSIBILITY IMPLIED ::= BEGIN EXPORTS ALL; IMPORTS X FROM Gone; R ::= SEQUENCE { a [0] INTEGER } END",
        b"M DEFINITIONS AUTOMATIC TAGS ::= BEGIN\nIMPORTS X FROM Gone\nR ::= SEQUENCE { a INTEGER } END",
        b"zero INTEGER ::= 0\nA_Type ::= INTEGER\nA_Type ::= INTEGER\nR ::= SEQUENCE { a [zero] A_Type }",
        b"C ::= CLASS { &code INTEGER UNIQUE, &Type } WITH SYNTAX { CODE &code }\nS C ::= { {CODE 1} | o }\nR ::= SEQUENCE { a [0] C.&code ({S}) }",
        &utf16,
    ];
    for grammar in grammars {
        let reader = configure(grammar, json!({})).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(read(&reader, &bytes("3003 800107")).records, [json!({"a": 7})]);
    }
}

#[test]
fn what_the_root_does_not_reach_does_no_harm() {
    let grammar = "Broken ::= SEQUENCE { a INTEGER b\nOPERATION MACRO ::= BEGIN TYPE NOTATION ::= Thing END\n\
                   op OPERATION ARGUMENT X\n ::= localValue 5\nOther ::= SET { x Nowhere }\n\
                   R ::= SEQUENCE { a A }\nAlso ::= ?\nA\n::= [1] INTEGER";
    assert_eq!(
        read(&reader(grammar, json!({"root_type": "R"})), &bytes("3003 810107")).records,
        [json!({"a": 7})]
    );
    refused(
        grammar,
        json!({"root_type": "Broken"}),
        "g.asn:1: in `Broken`: expected `,` or `}` at `b`",
    );
    refused(grammar, json!({"root_type": "Other"}), "g.asn:5: `Nowhere` is not defined");
    refused(grammar, json!({}), "g.asn:1:");
}

#[test]
fn mistakes_name_their_line() {
    for (grammar, saying) in [
        (
            "R ::= SEQUENCE {\n a Imsi }\nIMSI ::= OCTET STRING",
            "g.asn:2: `Imsi` is not defined; did you mean `IMSI`?",
        ),
        (
            "IMPORTS A FROM Map;\nR ::= SEQUENCE { a A }",
            "g.asn:2: `A` is not defined; it is imported from `Map`",
        ),
        (
            "R ::= SEQUENCE { a INTEGER },\n b INTEGER }",
            "g.asn:1: in `R`: expected the next definition",
        ),
        (
            "R ::= SET { a [0] INTEGER,\n b [0] BOOLEAN }",
            "g.asn:2: `b` and `a` both have the tag [0]",
        ),
        (
            "R ::= SEQUENCE { a [0] INTEGER,\n a [1] BOOLEAN }",
            "g.asn:2: there is already a field `a`",
        ),
        ("R ::= SEQUENCE { a A }\nA ::= B\nB ::= A", "is defined by itself"),
        ("R ::= SEQUENCE { COMPONENTS OF R }", "is defined by itself"),
        (
            "R ::= SEQUENCE { a A }\nA ::= INTEGER\nA ::= BOOLEAN",
            "g.asn:3: in `A`: it is defined in another way on line 2",
        ),
        ("R ::= SEQUENCE {\n a [300000000] INTEGER }", "g.asn:2: a tag's number"),
        ("R ::= SEQUENCE {\n a BOOLEAN DEFAULT 7 }", "g.asn:2: the DEFAULT of `a`"),
        ("R ::= SEQUENCE { a INTEGER (0..5 }", "g.asn:1:"),
        (
            &format!("R ::= {}INTEGER", "SEQUENCE OF ".repeat(100_000)),
            "nested no more than 64 deep",
        ),
    ] {
        refused(grammar, json!({"root_type": "R"}), saying);
    }
}

#[test]
fn a_grammar_that_unfolds_without_bound_is_refused() {
    let level = |n| format!("T{n} ::= SEQUENCE {{ a [0] T{0}, b [1] T{0} }}\n", n + 1);
    refused(
        &((0..40).map(level).collect::<String>() + "T40 ::= INTEGER"),
        json!({}),
        "more than 200000 columns",
    );
}

#[test]
fn the_root_is_chosen_or_suggested() {
    refused(CALLS, json!({"root_type": "Callrecord"}), "did you mean `CallRecord`?");
    refused(CALLS, json!({"root_type": "Zzz"}), "likely ones are `CallRecord`");
    refused(
        "A ::= SET {}\nB ::= [1] SET OF C\nC ::= INTEGER\nD ::= BOOLEAN",
        json!({}),
        "it could be `A`, `B`",
    );
    let two = "M DEFINITIONS ::= BEGIN R ::= INTEGER END N DEFINITIONS ::= BEGIN R ::= BOOLEAN END";
    refused(two, json!({"root_type": "R"}), "write one of `M.R`, `N.R`");
    assert_eq!(
        read(&reader(two, json!({"root_type": "N.R"})), &bytes("0101ff")).records,
        [json!({"value": true})]
    );
}

#[test]
fn each_module_keeps_its_tagging_across_files() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "a.ASN",
        "A DEFINITIONS IMPLICIT TAGS ::= BEGIN IMPORTS Inner FROM B-v1; R ::= SEQUENCE { x [0] Inner } END",
    );
    write("b.asn1", "B DEFINITIONS ::= BEGIN Inner ::= SEQUENCE { y [1] INTEGER } END");
    write("notes.txt", "no grammar");
    let options = Asn1Options {
        grammar: vec![folder.path().into()],
        root_type: Some("R".into()),
        ..Asn1Options::default()
    };
    let reader = Asn1Reader::new(options.clone()).unwrap();
    assert_eq!(read(&reader, &bytes("3007 a005 a103 020109")).records, [json!({"x": {"y": 9}})]);

    write("c.asn", "C DEFINITIONS ::= BEGIN Inner ::= INTEGER END");
    assert!(
        Asn1Reader::new(options)
            .err()
            .unwrap()
            .to_string()
            .contains("`Inner` is defined more than once")
    );
}

#[test]
fn automatic_tags_number_additions_last_and_wrap_choices_and_parameters() {
    let grammar = "M DEFINITIONS AUTOMATIC TAGS ::= BEGIN
        R ::= SEQUENCE { a C, ..., [[ 2: b INTEGER, c INTEGER ]], ..., d P { BOOLEAN }, e two < C }
        C ::= CHOICE { one NULL, two INTEGER }
        P { T } ::= SEQUENCE { p T } END";
    let root = "a002 8000 a105 a003 0101ff 820105";
    let file =
        [tlv("30", &bytes(root)), tlv("30", &bytes(&format!("{root} 830101 840102")))].concat();
    let found = read(&reader(grammar, json!({})), &file);
    assert_eq!(found.records[0], json!({"a": {"one": true}, "d": {"p": true}, "e": 5}));
    assert_eq!((&found.records[1]["b"], &found.records[1]["c"]), (&json!(1), &json!(2)));
}

#[test]
fn a_recursive_type_is_bytes_below_its_depth() {
    let reader = reader(
        "R ::= SEQUENCE { n [0] INTEGER, next [1] R OPTIONAL }",
        json!({"recursion_depth": 2}),
    );
    let found = read(&reader, &bytes("300d 800101 a108 800102 a103 800103"));
    assert_eq!(found.records, [json!({"n": 1, "next": {"n": 2, "next": "a103800103"}})]);
}

#[test]
fn the_fingerprint_follows_the_grammar_but_not_its_comments() {
    let of = |grammar: &str| reader(grammar, json!({})).fingerprint();
    assert_eq!(of(CALLS), of(&format!("-- a note\n{CALLS}")));
    assert_ne!(of(CALLS), of(&CALLS.replace("[8]", "[9]")));
}

#[test]
fn no_change_to_a_grammar_causes_a_panic() {
    let (grammar, mut random) =
        (include_str!("../../../../tests/asn1/features.asn"), fastrand::Rng::with_seed(1));
    let words: Vec<_> = grammar.split_inclusive([' ', '\n']).filter(|word| *word != " ").collect();
    let mut loaded = 0;
    for _ in 0..1500 {
        let mut changed = words.clone();
        for _ in 0..random.usize(1..4) {
            changed[random.usize(..words.len())] =
                if random.bool() { "" } else { words[random.usize(..words.len())] };
        }
        loaded +=
            usize::from(configure(changed.concat(), json!({"root_type": "Everything"})).is_ok());
    }
    assert!((50..1450).contains(&loaded), "{loaded}");
}
