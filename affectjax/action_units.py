"""What each action unit is called, and what to look for. They are reminders, not FACS's rules."""

from typing import NamedTuple


class ActionUnit(NamedTuple):
    name: str
    look_for: str


_KNOWN = {
    1: ("Inner brow raiser", "The inner ends of the brows lift; the mid-forehead creases."),
    2: ("Outer brow raiser", "The outer ends of the brows arch up; creases form above them."),
    4: ("Brow lowerer", "The brows sink and draw together, with furrows between them."),
    5: ("Upper lid raiser", "The upper lids pull back, and show more iris, or white above it."),
    6: ("Cheek raiser", "The cheeks ride up and narrow the eyes; lines fan out beside the eyes."),
    7: ("Lid tightener", "The lower lids straighten and lift, while the cheeks stay put."),
    9: ("Nose wrinkler", "Skin bunches along the sides and the bridge of the nose."),
    10: ("Upper lip raiser", "The middle of the upper lip lifts, while the nose stays smooth."),
    11: ("Nasolabial deepener", "The top of the fold from nose to mouth cuts deeper."),
    12: ("Lip corner puller", "The corners of the mouth move up and out, towards the cheekbones."),
    13: ("Sharp lip puller", "The corners of the mouth go steeply up, and the cheeks bulge."),
    14: ("Dimpler", "The corners of the mouth tighten and tuck in, with a dent beyond them."),
    15: ("Lip corner depressor", "The corners of the mouth turn down."),
    16: ("Lower lip depressor", "The lower lip is drawn down, and may bare the lower teeth."),
    17: ("Chin raiser", "The chin puckers, and pushes the lower lip up."),
    18: ("Lip pucker", "The lips gather to the middle and push out, as for a kiss."),
    20: ("Lip stretcher", "The mouth widens straight sideways, and the lips flatten."),
    22: ("Lip funneler", "The lips roll outwards around an opening, as for 'sh'."),
    23: ("Lip tightener", "The lips tense, and less of their red shows."),
    24: ("Lip pressor", "The lips squeeze against each other, with no push from the chin."),
    25: ("Lips part", "A gap opens between the lips, whatever the jaw does."),
    26: ("Jaw drop", "The jaw hangs loose, and the teeth come apart."),
    27: ("Mouth stretch", "The jaw is pulled wide open, as in a yawn."),
    28: ("Lip suck", "The lips are drawn in over the teeth."),
    43: ("Eyes closed", "The upper lids droop or shut, and stay so."),
    45: ("Blink", "Both eyes shut and open again at once."),
    46: ("Wink", "One eye shuts for a moment."),
}  # fmt: skip


def describe(au: str) -> ActionUnit:
    """Both texts are empty for any other name.

    >>> describe("AU04").name, describe("valence").name
    ('Brow lowerer', '')
    """
    number = au.removeprefix("AU")
    return ActionUnit(*_KNOWN.get(int(number) if number.isdecimal() else 0, ("", "")))
