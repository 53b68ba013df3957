defaults:
  - noise
  - mask
  - warp
