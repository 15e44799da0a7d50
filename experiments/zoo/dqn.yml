# For RL Zoo; docs/training.md has the command. A starting point, not tuned.
MoodStabilizer-v0: &shared
  policy: MlpPolicy
  n_timesteps: !!float 2e5
  n_envs: 16
  batch_size: 256
  learning_starts: 2000
  train_freq: 2
  target_update_interval: 2000
  exploration_fraction: 0.4
  learning_rate: lin_2e-3
  gamma: 0.95

MoodStabilizerHistory-v0: *shared
DepressionSwitch-v0: *shared
DepressionSwitchHistory-v0: *shared
EscitalopramDose-v0: *shared
EscitalopramDoseHistory-v0: *shared
EscitalopramPKPD-v0: *shared
EscitalopramPKPDHistory-v0: *shared
LithiumTDM-v0: *shared
LithiumTDMHistory-v0: *shared
