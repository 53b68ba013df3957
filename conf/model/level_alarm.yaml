# What most plants use: an alarm when a channel's level leaves its healthy range. It saves no monitor.
name: level_alarm
task: diagnosis
stages:
  encoder:
    _target_: faultshot.features.plain_statistics.ChannelLevels
classifier:
  _target_: faultshot.training.simple_rivals.LevelAlarm
  margin_db: 2.0
  windows: 128 # of each recording
