# A frozen audio encoder under a nearest-neighbour scorer. It needs the extra: pip install 'faultshot[pretrained]'.
name: pretrained
task: detection
stages:
  encoder:
    _target_: faultshot.features.pretrained.from_pretrained
    name: MIT/ast-finetuned-audioset-10-10-0.4593 # a Hugging Face name, which is downloaded, or a folder
    layer: -1 # averaged over time, for AST in each band; 0 is the input of the first transformer layer
    seconds: 10 # the longest piece; Whisper pads to it, so a clip's own length is fastest
scorer:
  _target_: faultshot.heads.nearest.NearestNeighbour
  metric: cosine
