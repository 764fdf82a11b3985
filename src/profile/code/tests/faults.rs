use super::super::decode::InstructionSet::{A32, A64, Thumb, X86};
use super::Case;

#[test]
fn gives_the_direction_size_and_name_of_an_access() {
    let accesses = [
        (X86, "0f 29 07", true, Some(16), "movaps"), // movaps [rdi], xmm0
        (A32, "e1d100b2", false, Some(2), "ldrh"),   // ldrh r0, [r1, #2]
        (A32, "e1c120f0", true, Some(4), "strd"),    // strd r2, r3, [r1]
        (A32, "e1b12f9f", false, Some(8), "ldrexd"), // ldrexd r2, r3, [r1]
        (A32, "ed810b02", true, Some(4), "vstr [r1, 8]"), // vstr d0, [r1, #8]
        (A32, "f421020d", false, Some(1), "vld1.8 [r1]"), // vld1.8 {d0-d3}, [r1]!
        (A32, "f4a1044f", false, Some(2), "vld1.16"), // vld1.16 {d0[1]}, [r1]
        (Thumb, "f901 0a2f", true, Some(16), "vst1.8 [r1:128]"), // vst1.8 {d0-d1}, [r1:128]
        (Thumb, "f9a1 0d8f", false, Some(4), "vld2.32"), // vld2.32 {d0[], d1[]}, [r1]
        (Thumb, "c10c", true, Some(4), "stm"),       // stmia r1!, {r2, r3}
        (Thumb, "6808", false, Some(4), "ldr"),      // ldr r0, [r1]
        (A64, "3cdfd020", false, Some(16), "ldur"),  // ldur q0, [x1, -3]
        (A64, "a9000c22", true, Some(8), "stp"),     // stp x2, x3, [x1]
        (A64, "ad400420", false, Some(16), "ldp"),   // ldp q0, q1, [x1]
        (A64, "4c407420", false, Some(2), "ld1"),    // ld1 {v0.8h}, [x1]
        (A64, "79800020", false, Some(2), "ldrsh"),  // ldrsh x0, [x1]
        (A64, "885ffc20", false, Some(4), "ldaxr"),  // ldaxr w0, [x1]
        (A64, "c8200c22", true, Some(16), "stxp"),   // stxp w0, x2, x3, [x1]
        (A64, "f8200022", false, Some(8), "ldadd"),  // ldadd x0, x2, [x1]
        (A64, "d50b7423", true, None, "dc zva, x3"), // dc zva, x3
    ];
    for (set, code, is_store, bytes, name) in accesses {
        let found = Case::new(set, &[code]).at(0, |it| it.next_instruction()).expect(name);
        assert_eq!((found.is_store, found.bytes), (is_store, bytes), "{name}");
        assert!(found.text.starts_with(name), "{} is no {name}", found.text);
    }
}

#[test]
fn gives_nothing_for_other_instructions() {
    // The second is cut short, and the third is a pair of registers that starts at the last.
    for (set, code) in [(A64, "d503201f"), (Thumb, "f851"), (A32, "e1c0f0d0"), (X86, "")] {
        assert_eq!(Case::new(set, &[code]).at(0, |it| it.next_instruction()), None, "{code}");
    }
}
