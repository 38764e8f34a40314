# A CPU head and A100 workers on AWS. Put your bucket in the three FACTSUM_ lines, then:
#
#   ray up cluster.yaml
#   ray dashboard cluster.yaml &
#   ray job submit -- python jobs/full_pipeline.py
cluster_name: factsum
max_workers: 1
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 300}
  a100:
    min_workers: 0
    max_workers: 1
    resources: {CPU: 96, GPU: 8, "accelerator_type:A100": 1}
    node_config:
      InstanceType: p4d.24xlarge
      BlockDeviceMappings: *disk
      # The profile that `ray up` makes for the head, which may use S3. Workers get none by default.
      IamInstanceProfile: {Name: ray-autoscaler-v1}

file_mounts:
  ~/factsum-ray: .
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]

setup_commands:
  - >-
    printf '%s\n'
    'export FACTSUM_RECIPE=politifact'
    'export FACTSUM_DATA=s3://your-bucket/politifact'
    'export FACTSUM_OUT=s3://your-bucket/runs/politifact'
    'export PATH=$HOME/venv/bin:$PATH' > ~/factsum.env
  - grep -q factsum.env ~/.bashrc || echo 'source ~/factsum.env' >> ~/.bashrc
  - test -d ~/venv || (python3 -m pip install --user uv && python3 -m uv venv --seed --python 3.11 ~/venv)
  - ~/venv/bin/pip install -c ~/factsum-ray/constraints.txt -e ~/factsum-ray
head_setup_commands: []
worker_setup_commands: []

# Ray starts in the checkout, which is where a job without --working-dir runs. Its dashboard stays on loopback.
head_start_ray_commands:
  - source ~/factsum.env && ray stop
  - >-
    source ~/factsum.env && cd ~/factsum-ray && ulimit -n 65536 &&
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - source ~/factsum.env && ray stop
  - source ~/factsum.env && ulimit -n 65536 && ray start --address=$RAY_HEAD_IP:6379
