//! ESPI's names for its codes.

pub(crate) struct Codes(&'static [(i64, &'static str)]);

impl Codes {
    pub fn find(&self, code: i64) -> Option<&'static str> {
        self.0.iter().find(|(known, _)| *known == code).map(|(_, name)| *name)
    }

    /// A code without a name stays as the file has it.
    pub fn name<'a>(&self, code: &'a str) -> &'a str {
        code.parse().ok().and_then(|code| self.find(code)).unwrap_or(code)
    }
}

#[rustfmt::skip]
pub(crate) const SERVICE_KINDS: Codes = Codes(&[
    (0, "electricity"), (1, "gas"), (2, "water"), (3, "time"), (4, "heat"), (5, "refuse"),
    (6, "sewerage"), (7, "rates"), (8, "tv_licence"), (9, "internet"),
]);

#[rustfmt::skip]
pub(crate) const FLOW_DIRECTIONS: Codes = Codes(&[
    (0, "none"), (1, "forward"), (2, "lagging"), (3, "leading"), (4, "net"), (5, "q1_plus_q2"),
    (7, "q1_plus_q3"), (8, "q1_plus_q4"), (9, "q1_minus_q4"), (10, "q2_plus_q3"),
    (11, "q2_plus_q4"), (12, "q2_minus_q3"), (13, "q3_plus_q4"), (14, "q3_minus_q2"),
    (15, "quadrant1"), (16, "quadrant2"), (17, "quadrant3"), (18, "quadrant4"), (19, "reverse"),
    (20, "total"), (21, "total_by_phase"),
]);

#[rustfmt::skip]
pub(crate) const ACCUMULATIONS: Codes = Codes(&[
    (0, "none"), (1, "bulk_quantity"), (2, "continuous_cumulative"), (3, "cumulative"),
    (4, "delta_data"), (6, "indicating"), (9, "summation"), (10, "time_delay"),
    (12, "instantaneous"), (13, "latching_quantity"), (14, "bounded_quantity"),
]);

#[rustfmt::skip]
pub(crate) const QUALITIES: Codes = Codes(&[
    (0, "valid"), (7, "manually_edited"), (8, "estimated_using_reference_day"),
    (9, "estimated_using_linear_interpolation"), (10, "questionable"), (11, "derived"),
    (12, "projected"), (13, "mixed"), (14, "raw"), (15, "normalized_for_weather"), (16, "other"),
    (17, "validated"), (18, "verified"), (19, "revenue_quality"),
]);

#[rustfmt::skip]
pub(crate) const CURRENCIES: Codes = Codes(&[
    (36, "AUD"), (124, "CAD"), (156, "CNY"), (208, "DKK"), (356, "INR"), (392, "JPY"), (578, "NOK"),
    (643, "RUB"), (752, "SEK"), (756, "CHF"), (826, "GBP"), (840, "USD"), (978, "EUR"),
]);

#[rustfmt::skip]
pub(crate) const UNITS: Codes = Codes(&[
    (2, "m"), (3, "g"), (5, "A"), (6, "K"), (9, "deg"), (10, "rad"), (23, "degC"), (27, "s"),
    (29, "V"), (30, "ohm"), (31, "J"), (33, "Hz"), (38, "W"), (39, "Pa"), (41, "m2"), (42, "m3"),
    (43, "m/s"), (45, "m3/s"), (61, "VA"), (63, "VAr"), (65, "cosTheta"), (66, "Vs"), (67, "V2"),
    (68, "As"), (69, "A2"), (70, "A2s"), (71, "VAh"), (72, "Wh"), (73, "VArh"), (80, "money"),
    (82, "L/s"), (104, "V2h"), (105, "A2h"), (106, "Ah"), (107, "Wh/m3"), (111, "count"),
    (119, "ft3"), (120, "ft3_compensated"), (123, "ft3_compensated/h"), (125, "m3/h"),
    (126, "m3_compensated/h"), (127, "m3_uncompensated/h"), (128, "US_gal"), (129, "US_gal/h"),
    (130, "imperial_gal"), (131, "imperial_gal/h"), (132, "BTU"), (133, "BTU/h"), (134, "L"),
    (137, "L/h"), (138, "L_compensated/h"), (139, "L_uncompensated/h"), (140, "PaG"), (141, "psiA"),
    (142, "psiG"), (153, "W/VA"), (155, "PaA"), (156, "L_uncompensated"), (157, "L_compensated"),
    (159, "min"), (160, "h"), (166, "m3_uncompensated"), (167, "m3_compensated"), (169, "therm"),
]);
