"""Which loss learns most from keyframes? Screen on validation people, then test the finalists."""

SCREEN = [
    "keyframes",
    "supervised",
    "combined,all_interpolation=2",
    "cflf",
    "combined,all_bounds=2,order=1",
    "combined,interpolation=1",
    "combined,order=1,bounds=1",
    "cflf,ends=1",
    "cflf,model.fusion=face",
    "cflf,model.context=false",
    "cflf,model.fusion=concatenate",
    "combined,smoothness=0.2",
    "combined,feature_smoothness=1",
    "combined,ranking=1",
    "combined,symmetry=1",
    "combined,mixup=1",
]
