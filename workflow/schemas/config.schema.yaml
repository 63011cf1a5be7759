$schema: https://json-schema.org/draft/2020-12/schema
title: teecost config
# Where a value is wrong, its `description` completes the message "... must be <description>".
# Names that refer to something (kinds, experiments, hosts, targets) are checked in teecost.config.
description: "a list of `key: value` lines"
type: object
additionalProperties: false
properties:
  campaign:
    $ref: "#/$defs/name"
  scale:
    enum: [smoke, quick, night, paper]
  only:
    description: experiment names, as in `only=histogram,tpch`
    type: [string, array]
    items: {type: string, description: an experiment's name}
  papers:
    description: names of papers, as in `papers=one,other`, or `none`
    type: [string, array]
    items: {type: string, description: a paper's name}
  pairs:
    $ref: "#/$defs/pairs"
  precision:
    $ref: "#/$defs/precision"
  budget:
    $ref: "#/$defs/time"
  plugins:
    description: a Python file or a list of them, as in `[mine.py]`
    type: [string, array]
    minLength: 1
    items: {$ref: "#/$defs/path"}
  authors_data:
    $ref: "#/$defs/path"
  export:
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
          description: "an alias from ssh_config, or [user@]host[:port]"
          type: string
          pattern: '^([\w.][\w.@-]*@)?([\w.][\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$(?!\n)'
        ssh_config:
          $ref: "#/$defs/path"
        workdir:
          $ref: "#/$defs/path"
        address:
          description: the name or IP address at which other hosts reach this one
          type: string
          pattern: '^[A-Za-z0-9:][A-Za-z0-9.:_-]*$(?!\n)'
        patience:
          $ref: "#/$defs/time"
        price:
          description: "what an hour costs, as a number with a point and no currency, such as `0.68`"
          type: [string, integer]
          pattern: '^\d{1,9}(\.\d{1,9})?$(?!\n)'
          minimum: 0
        attest_with_sudo: {description: true or false, enum: ["true", "false"]}
        path:
          description: a list of folders, as in `[/opt/postgres/bin]`
          type: array
          items: {$ref: "#/$defs/path"}
  targets:
    description: "names with their settings, as in `plain: {host: local, kind: plain}`"
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      description: "a host and a kind, as in `{host: local, kind: plain}`"
      type: object
      additionalProperties: false
      required: [host, kind]
      properties:
        host: {type: string, description: the name of a host}
        kind: {type: string, description: "a kind of target, such as plain"}
        override:
          description: your reason, in up to 200 characters on one line
          type: string
          pattern: '^(?!(?i:true|false|yes|no)$)[^\x00-\x1f]{3,200}$(?!\n)'
        roles: {$ref: "#/$defs/roles"}
        enclave:
          description: "settings such as `{vcpus: 4, memory: 4GiB}`"
          type: object
          additionalProperties: false
          properties:
            vcpus: {description: a whole number from 1 to 255, type: integer, minimum: 1, maximum: 255}
            memory: {$ref: "#/$defs/bytes"}
            debug: {enum: ["true", "false"]}
            blobs: {$ref: "#/$defs/path"}
            files: {enum: [clear, encrypted]}
            inner_hop: {enum: [proxy, library]}
  guests:
    description: "settings such as `{host: epyc, image: ~/ubuntu.img}`"
    type: object
    additionalProperties: false
    required: [host, image]
    dependentRequired: {initrd: [kernel], append: [kernel], firmware_variables: [firmware]}
    properties:
      host: {type: string, description: the name of the bare-metal host}
      image: {$ref: "#/$defs/path", description: the path of a disk image on that host}
      kinds:
        description: "a list such as `[sev, sev-es, sev-snp]`, each kind once"
        type: array
        minItems: 1
        uniqueItems: true
        items: {enum: [sev, sev-es, sev-snp, plain, bounce]}
      sizes:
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
      roles: {$ref: "#/$defs/roles"}
      bridge:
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
      disk: {$ref: "#/$defs/bytes"}
      kernel: {$ref: "#/$defs/path"}
      initrd: {$ref: "#/$defs/path"}
      append:
        description: the kernel's command line, on one line
        type: string
        pattern: '^[^\x00-\x1f]+$(?!\n)'
      firmware: {$ref: "#/$defs/path"}
      firmware_variables: {$ref: "#/$defs/path"}
      qemu: {$ref: "#/$defs/path"}
      cpu:
        description: a value for QEMU's -cpu, such as EPYC-Milan
        type: string
        pattern: '^[A-Za-z0-9][A-Za-z0-9.,=_+-]{0,500}$(?!\n)'
      accelerator: {enum: [kvm, tcg]}
      huge_pages: {description: true or false, enum: ["true", "false"]}
  comparisons:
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
  experiments:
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
    propertyNames:
      description: client, node and a number, or peer_ and a label as in peer_same_zone
      pattern: '^(client|node[0-9]{1,3}|peer(?!_loopback$)(_[a-z0-9]{1,20}){1,4})$(?!\n)'
    additionalProperties: {type: string, description: the name of a host}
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
