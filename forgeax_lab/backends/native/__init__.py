"""The backend on wgpu-native, through wgpu-py. Nothing else imports wgpu."""
