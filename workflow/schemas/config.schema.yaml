$schema: https://json-schema.org/draft/2020-12/schema
title: teecost config
# Where a value is wrong, its `description` completes the message "... must be <description>".
# A `title` goes into docs/reference.md.
# Names that refer to something (kinds, experiments, hosts, targets) are checked in teecost.config.
description: "a list of `key: value` lines"
type: object
additionalProperties: false
properties:
  campaign:
    title: "A set of runs. The same name resumes, and a new one measures afresh."
    $ref: "#/$defs/name"
  scale:
    title: "The size of the campaign."
    enum: [smoke, quick, night, paper]
  only:
    title: "Runs just these experiments."
    description: experiment names, as in `only=histogram,tpch`
    type: [string, array]
    items: {type: string, description: an experiment's name}
  papers:
    title: "Measures and draws only what these papers need. `none` leaves your own workloads and the summary."
    description: names of papers, as in `papers=one,other`, or `none`
    type: [string, array]
    items: {type: string, description: a paper's name}
  pairs:
    title: "Pairs for each case. The default is 6, and 10 at `paper`."
    $ref: "#/$defs/pairs"
  precision:
    title: "Adds pairs until each interval is this narrow."
    $ref: "#/$defs/precision"
  budget:
    title: "Stops adding pairs once an experiment has taken this long in a comparison, with its loading and restoring."
    $ref: "#/$defs/time"
  latency_limit:
    title: "The p99 within which the summary gives each side's capacity, and `clients: auto` rises."
    description: a time above zero with its unit, such as 20ms or 1.5s
    type: string
    pattern: '^(?=[0-9.]*[1-9])[0-9]{1,6}(\.[0-9]{1,3})? ?m?s$(?!\n)'
  plugins:
    title: "Files that add experiments or kinds of target."
    description: a Python file or a list of them, as in `[mine.py]`
    type: [string, array]
    minLength: 1
    items: {$ref: "#/$defs/path"}
  authors_data:
    title: "The authors' raw files, for `verify_published`."
    $ref: "#/$defs/path"
  export:
    title: "Its `commands` and `keep` do for `export` and `deposit` what the options of `export` do."
    description: "settings such as `{commands: true, keep: [NAME]}`"
    type: object
    additionalProperties: false
    properties:
      commands: {enum: ["true", "false"]}
      keep:
        description: a list of names
        type: array
        items: {description: a name, type: string}
  hosts:
    title: "Machines, by names of yours."
    description: "names with their settings, as in `local: {}` or `rented: {ssh: my-alias}`"
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      description: "`{}` for this machine, or settings such as `{ssh: my-alias}`"
      type: [object, "null"]
      additionalProperties: false
      dependentRequired: {ssh_config: [ssh]}
      properties:
        ssh:
          title: "Without it, the host is this machine. It identifies measurements, so use an alias if the address changes."
          description: "an alias from ssh_config, or [user@]host[:port]"
          type: string
          pattern: '^([\w.][\w.@-]*@)?([\w.][\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$(?!\n)'
        ssh_config:
          title: "Replaces `~/.ssh/config`."
          $ref: "#/$defs/path"
        workdir:
          title: "The folder that teecost writes there, by default `~/.cache/teecost`."
          $ref: "#/$defs/path"
        address:
          title: "Where its servers listen."
          description: the name or IP address at which other hosts reach this one
          type: string
          pattern: '^[A-Za-z0-9:][A-Za-z0-9.:_-]*$(?!\n)'
        patience:
          title: "How long to reconnect, by default 10min."
          $ref: "#/$defs/time"
        price:
          title: "The cost of an hour, for the bill of `status` and the prices in the summary."
          $ref: "#/$defs/price"
        attest_with_sudo:
          title: "Allows sudo for attestation reports."
          description: true or false
          enum: ["true", "false"]
        path:
          title: "Folders to search first for tools."
          description: a list of folders, as in `[/opt/postgres/bin]`
          type: array
          items: {$ref: "#/$defs/path"}
  targets:
    title: "Ways to launch code, by names of yours."
    description: "names with their settings, as in `plain: {host: local, kind: plain}`"
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      description: "a host and a kind, as in `{host: local, kind: plain}`"
      type: object
      additionalProperties: false
      required: [host, kind]
      properties:
        host:
          title: "Its host, or a list of [replicates](method.md#replicates)."
          $ref: "#/$defs/hosts"
          description: the name of a host
        kind:
          title: "`plain`, a mechanism, `sev`, `sev-es`, `sev-snp`, `tdx`, `sgx` or `nitro`."
          type: string
          description: "a kind of target, such as plain"
        override:
          title: "Your reason to waive the check of its TEE."
          description: your reason, in up to 200 characters on one line
          type: string
          pattern: '^(?!(?i:true|false|yes|no)$)[^\x00-\x1f]{3,200}$(?!\n)'
        roles:
          title: "Further hosts by role. With replicates, a role has one host for all, or a list."
          description: "hosts by role, as in `{client: c}`"
          type: object
          propertyNames: {$ref: "#/$defs/role"}
          additionalProperties: {$ref: "#/$defs/hosts"}
        enclave:
          title: "Changing a key measures the target afresh."
          description: "settings such as `{vcpus: 4, memory: 4GiB}`"
          type: object
          additionalProperties: false
          properties:
            vcpus:
              title: "A Nitro enclave's CPUs, by default half of the instance."
              description: a whole number from 1 to 255
              type: integer
              minimum: 1
              maximum: 255
            memory:
              title: "Its memory, by default what the job needs."
              $ref: "#/$defs/bytes"
            debug:
              title: "Opens its console, and makes its PCRs zero."
              enum: ["true", "false"]
            blobs:
              title: "The host's folder with another kernel for it."
              $ref: "#/$defs/path"
            files:
              title: "How Gramine keeps a database's files."
              enum: [clear, encrypted]
            inner_hop:
              title: "What leads from VSOCK to a server in a Nitro enclave."
              enum: [proxy, library]
  guests:
    title: "VMs that teecost launches. Each becomes a target `KIND-SIZE`, compared with `plain-SIZE`."
    description: "settings such as `{host: epyc, image: ~/ubuntu.img}`"
    type: object
    additionalProperties: false
    required: [host, image]
    dependentRequired: {initrd: [kernel], append: [kernel], firmware_variables: [firmware]}
    properties:
      host:
        title: "The bare-metal host."
        type: string
        description: the name of the bare-metal host
      image:
        title: "The disk that all guests start from."
        $ref: "#/$defs/path"
        description: the path of a disk image on that host
      kinds:
        title: "By default the three generations of SEV; also `bounce`, and `plain` for a control."
        description: "a list such as `[sev, sev-es, sev-snp]`, each kind once"
        type: array
        minItems: 1
        uniqueItems: true
        items: {enum: [sev, sev-es, sev-snp, plain, bounce]}
      sizes:
        title: "`small` (2 vCPUs, 4 GiB), `medium` (8, 14) and `large` (112, 120), or names with their `vcpus`, `memory`, `roles` and `experiments`."
        description: "a list such as `[small, large]`, or names with settings: `small: {vcpus: 4}`"
        type: [array, object]
        minItems: 1
        minProperties: 1
        uniqueItems: true
        items: {$ref: "#/$defs/size"}
        propertyNames: {$ref: "#/$defs/size"}
        additionalProperties:
          description: "empty, or settings such as `{vcpus: 4, memory: 8GiB}`"
          type: [object, "null"]
          additionalProperties: false
          properties:
            vcpus: {description: a whole number from 1 to 255, type: integer, minimum: 1, maximum: 255}
            memory: {$ref: "#/$defs/bytes"}
            roles: {$ref: "#/$defs/roles"}
            experiments:
              description: "a list such as `[boot, cpu]`"
              type: array
              minItems: 1
              items: {type: string, description: an experiment's name}
      roles:
        title: "Further hosts by role, which need a bridge."
        $ref: "#/$defs/roles"
      bridge:
        title: "Its `name`, and the guests' first `address`."
        description: "a name and an address, as in `{name: br0, address: 192.168.77.10/24}`"
        type: object
        additionalProperties: false
        required: [name, address]
        properties:
          name:
            description: the name of a bridge on the host, such as br0
            type: string
            pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,14}$(?!\n)'
          address:
            description: the first of five free IPv4 addresses, such as 192.168.77.10/24
            type: string
            pattern: '^[0-9.]{7,15}/[0-9]{1,2}$(?!\n)'
      disk:
        title: "The most that a guest's disk grows to, by default 200GiB."
        $ref: "#/$defs/bytes"
      kernel:
        title: "Replaces the image's kernel."
        $ref: "#/$defs/path"
      initrd:
        title: "Goes with `kernel`."
        $ref: "#/$defs/path"
      append:
        title: "Its command line."
        description: the kernel's command line, on one line
        type: string
        pattern: '^[^\x00-\x1f]+$(?!\n)'
      firmware:
        title: "An OVMF image, by default the distribution's."
        $ref: "#/$defs/path"
      firmware_variables:
        title: "The template for an OVMF in two files."
        $ref: "#/$defs/path"
      qemu:
        title: "QEMU's path."
        $ref: "#/$defs/path"
      cpu:
        title: "QEMU's CPU model, by default EPYC-v4."
        description: a value for QEMU's -cpu, such as EPYC-Milan
        type: string
        pattern: '^[A-Za-z0-9][A-Za-z0-9.,=_+-]{0,500}$(?!\n)'
      accelerator:
        title: "Emulated runs are in no figure."
        enum: [kvm, tcg]
      huge_pages:
        title: "Whether the host may back guests with huge pages."
        description: true or false
        enum: ["true", "false"]
  rent:
    title: "[Machines that teecost rents](renting.md) for the campaign, in place of `hosts`, `targets` and `comparisons`."
    description: "settings such as those in config/rent-sev-snp.yaml"
    type: object
    additionalProperties: false
    required: [cloud, kind, type, location]
    properties:
      cloud:
        title: "`google`, `aws` or `azure`."
        description: google, aws or azure
        type: string
      kind:
        title: "`sev`, `sev-snp` or `tdx` on Google, `nitro` on AWS, and `sgx` on Azure."
        description: a kind of TEE, such as sev-snp
        type: string
      type:
        title: "The type of every machine."
        description: the cloud's name for a type of machine
        type: string
      location:
        title: "A zone, or on Azure a region."
        description: the cloud's name for a zone, or on Azure for a region
        type: string
      account:
        title: "Your project, account or subscription."
        description: the id of your project, account or subscription
        type: string
      ssh_from:
        title: "Your public IPv4 address or range. Nothing else may connect."
        description: your public IPv4 address, or ADDRESS/BITS
        type: string
      hours:
        title: "The longest that a machine may exist, from 1 to 168, and on Azure to 23."
        description: a number without a unit, such as 2 or 1.5
        type: string
        pattern: '^[0-9]{1,4}(\.[0-9]{1,3})?$(?!\n)'
      price:
        title: "What an hour of one machine costs you, with its TEE and its disk."
        $ref: "#/$defs/price"
      replicates:
        title: "How many sets of machines, by default 3 and at most 20."
        description: a whole number from 1 to 20
        type: integer
        minimum: 1
        maximum: 20
      disk:
        title: "The size of each machine's disk, by default 100GiB."
        description: a whole number of GiB from 30 to 3999, such as 200GiB
        type: string
        pattern: '^([3-9][0-9]|[1-9][0-9]{2}|[1-3][0-9]{3}) ?GiB$(?!\n)'
      client:
        title: "Adds a machine for the load generator to each replicate."
        description: true or false
        enum: ["true", "false"]
      enclave:
        title: "The same settings as a target's."
        $ref: "#/properties/targets/additionalProperties/properties/enclave"
      allow_unlike:
        title: "The same as a comparison's."
        $ref: "#/properties/comparisons/items/properties/allow_unlike"
  comparisons:
    title: "A list of `{target, baseline}`, or `auto` for the mechanisms that this machine can show."
    description: "`auto`, or a list of entries such as `- {target: ssbd, baseline: plain}`"
    type: [array, string]
    pattern: '^auto$(?!\n)'
    minItems: 1
    items:
      description: "a target and its plain twin, as in `{target: ssbd, baseline: plain}`"
      type: object
      additionalProperties: false
      required: [target, baseline]
      properties:
        target: {type: string, description: the name of a target}
        baseline: {type: string, description: the name of a target of kind plain}
        allow_unlike:
          title: "Differences between the sides to accept. The result is then marked."
          description: "a list of differences, such as `[kernel, work_mem]`"
          type: [string, array]
          items: {type: string, description: the name of a difference}
  experiments:
    title: "A list, or names with their own settings and their `pairs`, `precision` and `budget`."
    description: "a list such as `[histogram, tpch]`, or names with settings: `tpch: {pairs: 12}`"
    type: [array, object]
    minItems: 1
    minProperties: 1
    items: {type: string, description: an experiment's name}
    additionalProperties:
      description: "empty, or settings such as `{pairs: 12}`"
      type: [object, "null"]
      additionalProperties: false
      properties:
        pairs: {$ref: "#/$defs/pairs"}
        precision: {$ref: "#/$defs/precision"}
        budget: {$ref: "#/$defs/time"}
        grid:
          title: "Other values for its parameters, for up to 2,000 cases."
          description: "parameters with their values, as in `{threads: [1, 4], rows: 1000000}`"
          type: object
          minProperties: 1
          additionalProperties:
            description: a value, or a list of up to 100 without repeats
            type: [string, integer, array]
            minItems: 1
            maxItems: 100
            uniqueItems: true
            items: {type: [string, integer], description: a value}
$defs:
  roles:
    description: "hosts by role, as in `{client: c}`"
    type: object
    propertyNames: {$ref: "#/$defs/role"}
    additionalProperties: {type: string, description: the name of a host}
  role:
    description: client, node and a number, or peer_ and a label as in peer_same_zone
    pattern: '^(client|node[0-9]{1,3}|peer(?!_loopback$)(_[a-z0-9]{1,20}){1,4})$(?!\n)'
  hosts:
    description: the name of a host, or a list of up to 100
    type: [string, array]
    minItems: 1
    maxItems: 100
    items: {type: string, description: the name of a host}
  price:
    description: "what an hour costs, as a number with a point and no currency, such as `0.68`"
    type: string
    pattern: '^\d{1,9}(\.\d{1,9})?$(?!\n)'
  size:
    description: up to 32 letters, digits and dashes, starting with a letter
    type: string
    pattern: '^[A-Za-z][A-Za-z0-9-]{0,31}$(?!\n)'
  bytes:
    description: a whole number of MiB, GiB or TiB, such as 14GiB
    type: string
    pattern: '^[1-9][0-9]{0,5} ?[MGT]iB$(?!\n)'
  precision:
    description: a percentage above zero with its sign, such as 1% or 0.5%
    type: string
    pattern: '^±?(?=[0-9.]*[1-9])[0-9]{1,2}(\.[0-9]{1,3})? ?%$(?!\n)'
  time:
    description: a time with its unit, such as 90s, 30min or 8h
    type: string
    pattern: '^[0-9]{1,6}(\.[0-9]{1,3})? ?(s|min|h)$(?!\n)'
  name:
    description: up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$(?!\n)'
  path:
    description: a path on one line
    type: string
    pattern: '^[^\x00-\x1f]+$(?!\n)'
  pairs:
    description: a whole number from 6 to 10000
    type: integer
    minimum: 6
    maximum: 10000
