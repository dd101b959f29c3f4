//! Large xlsx sheets, which take a short cut, against small ones, which calamine reads.

use serde_json::json;

use crate::formats::xlsx_of;
use crate::read;

/// What follows a cell's address.
const USUAL: [&str; 19] = [
    "/>",
    r#" s="1" />"#,
    "></c>",
    "><v>-1.5E-3</v></c>",
    r#" t="n" cm="1"><v>7</v></c>"#,
    r#" s="1"><v>46053.25</v></c>"#,
    r#" t="s" s="1"><v>1</v></c>"#,
    r#" t="s"><v/></c>"#,
    r#" t="b"><v>1</v></c>"#,
    r#" t="e"><f>1/0</f><v>#DIV/0!</v></c>"#,
    r#"><f t="shared" si="0"/><v>2</v></c>"#,
    "><f>A1&gt;1</f><v></v></c>",
    "><f>1+1</f></c>",
    r#" t="str"><f>""</f><v></v></c>"#,
    r#" t="str"><v> a&amp;b </v></c>"#,
    r#" t="inlineStr"><is><t>é &lt;&#10;&#x6E29;&gt;&quot;&apos; max_x</t></is></c>"#,
    r#" t="inlineStr"><is><t xml:space="preserve"> a
 </t></is></c>"#,
    r#" t="inlineStr"><is><t/></is></c>"#,
    "><v>1e400</v></c>\n  ",
];
const UNUSUAL: [&str; 13] = [
    "><v> 7 </v></c>",
    "><v><![CDATA[7]]></v></c>",
    "><v>7<!-- 8 -->9</v></c>",
    " t='s'><v>1</v></c>",
    "  t=\"s\"><v>1</v></c>",
    " t =\"s\"><v>1</v></c>",
    r#" s="9999"><v>7</v></c>"#,
    r#" t="s"><v>99</v></c>"#,
    r#" t="d"><v>2026-01-31</v></c>"#,
    r#" t="inlineStr"><is><t> a </t></is></c>"#,
    r#" t="inlineStr"><is><t>a_x000D_b</t></is></c>"#,
    " t=\"inlineStr\"><is><t>a\r\nb</t></is></c>",
    r#" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>"#,
];
const STRINGS: [&str; 3] =
    ["<t>a&amp;b</t>", "<r><t>rich</t></r>", "<t>温</t><rPh><t>オン</t></rPh>"];

fn padding() -> String {
    r#"<row r="500" spans="1:3"></row>"#.repeat(10_000)
}

#[test]
fn size_makes_no_difference() {
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..60 {
        let mut cells: Vec<_> = (0..24).map(|_| USUAL[random.usize(..USUAL.len())]).collect();
        UNUSUAL.get(round).into_iter().for_each(|unusual| cells[random.usize(..24)] = unusual);
        let row = |(row, cells): (usize, &[&str])| {
            let cells = ["A", "B", "AA"]
                .iter()
                .zip(cells)
                .map(|(column, cell)| format!(r#"<c r="{column}{}"{cell}"#, row + 2));
            format!(r#"<row r="{}">{}</row>"#, row + 2, cells.collect::<String>())
        };
        let rows: String = cells.chunks(3).enumerate().map(row).collect();
        let string = STRINGS[if round < 50 { 0 } else { round % 3 }];
        let [small, large] = [String::new(), padding()].map(|padding| {
            let read =
                read(json!({}), &xlsx_of(round % 2 == 0, string, &format!("{padding}{rows}")));
            (read.rows, read.report.details, read.report.detected, read.failure)
        });
        assert_eq!(small, large, "{rows}");
    }
}

#[test]
fn a_damaged_digit_fails_a_large_file_too() {
    let mut bytes = xlsx_of(
        false,
        "<t/>",
        &(r#"<row><c r="A2"><v>4711</v></c></row>"#.to_owned() + &padding()),
    );
    let at = bytes.windows(4).position(|four| four == b"4711").unwrap();
    bytes[at] = b'5';
    assert_eq!(read(json!({}), &bytes).failure.unwrap().code, "damaged");
}
