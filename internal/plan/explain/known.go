package explain

const (
	grantAgent = "Add that privilege to the token's role. "
	separation = "A token with privilege separation needs the role itself, as well as its user. "
	applyToken = "An apply needs the token from `apply_env`: check that the provider gets it. "
	planToken  = "Do not give write privileges to the plan's token, which is in `env`. " +
		"`planwarden doctor` lists what each token lacks."
	unlock = "Wait for the task to end, and try again. " +
		"If the node's task list shows no running task, unlock the guest on that node with `qm unlock VMID`, " +
		"or `pct unlock VMID` for a container."
	oneAtATime = "If this apply clones or creates several guests at once, " +
		"set `parallelism: 1` for the root in `.planwarden.yaml`, or in an `atlantis.yaml` pass `-parallelism=1`."
	freeVMID  = "Choose a free VMID. To manage the existing guest instead, comment `/import ${address} ID`."
	unprotect = "To destroy it, apply `protection = false` first, and destroy it in a later apply."

	stateLocked = "The state is locked by another run, or by a run that crashed."
	waitForRun  = "Wait for that run to end, and try again. If you are sure that it is no longer running, "
	agentDenied = "The provider's token lacks the privilege `VM.GuestAgent.Audit` on `${path}`, " +
		"which Proxmox VE 9 needs to read a guest's addresses. "
	vmidInUse   = "VMID ${vmid} belongs to a guest that this state does not manage."
	useRealSize = "Set the size in the code to the disk's real size, or more."
)

// known is searched in order, so a special case comes before the general one.
var known = []failure{
	// A lock whose ID the backend gives is explained before this table is searched.
	{
		pattern: `Error acquiring the state lock.*already locked`,
		cause:   stateLocked + " The backend does not give the lock's ID.",
		remedy:  waitForRun + "remove the lock in the backend itself.",
	},
	{
		pattern: `(?i)HTTP 401|` +
			`\b401 (?:authentication failure|invalid token|no such token|no ticket|permission denied)`,
		cause: "Proxmox does not accept the provider's token or password. " +
			"It is mistyped, expired or deleted, or its user is disabled.",
		remedy: "Check the token in the repository's `env` and `apply_env`. bpg needs `USER@REALM!NAME=SECRET`. " +
			"Telmate needs the ID and the secret separately. `planwarden doctor` tries each token.",
	},
	// bpg only warns of this, and Telmate fails.
	{
		pattern: `(?:waiting for|retrieving) (?:VM )?network interfaces.*` +
			`Permission check failed \((?P<path>/[^,()]*), VM\.GuestAgent\.Audit`,
		cause: agentDenied + "The VM itself is healthy.",
		remedy: grantAgent + "The addresses stay empty until then. " +
			"If the next plan shows the VM as tainted, comment `/untaint ${address}` to keep it.",
	},
	{
		pattern: `Permission check failed \((?P<path>/[^,()]*), VM\.GuestAgent\.Audit`,
		cause: agentDenied + "A VM that was being created exists and runs, but is now tainted, " +
			"so the next plan replaces it.",
		remedy: grantAgent + "Then comment `/untaint ${address}` to keep a tainted VM.",
	},
	{
		pattern: `Permission check failed \((?P<path>/[^,()]*), (?P<privilege>[\w.]+(?:\|[\w.]+)+)\)`,
		cause:   "The provider's token has none of the privileges `${privilege}` on `${path}`.",
		remedy:  applyToken + "Then add one of the privileges to its role on that path. " + separation + planToken,
	},
	{
		pattern: `Permission check failed \((?P<path>/[^,()]*), (?P<privilege>[\w., ]+)\)`,
		cause:   "The provider's token lacks the privilege `${privilege}` on `${path}`.",
		remedy:  applyToken + "Then add the privilege to its role on that path. " + separation + planToken,
	},
	{
		pattern: `permissions for user/token \S+ are not sufficient.*\[VM\.Monitor\]`,
		cause: "This release of the Telmate provider requires the privilege `VM.Monitor`, " +
			"which Proxmox VE 9 no longer has.",
		remedy: "On Proxmox VE 9, upgrade the provider, or set `pm_minimum_permission_check = false`. " +
			"On an older Proxmox VE, add the privilege to the token's role.",
	},
	{
		pattern: `permissions for user/token (?P<token>\S+) are not sufficient.*\[(?P<privileges>[\w. ]+)\]`,
		cause: "The Telmate provider checks for privileges on `/` when it starts, " +
			"and `${token}` lacks `${privileges}` there.",
		remedy: "For a token that is limited to a pool or to reading, " +
			"set `pm_minimum_permission_check = false` or `pm_minimum_permission_list` in the provider block. " +
			"Otherwise, add the privileges to the token's role. " + planToken,
	},
	{
		pattern: `(?:VM|CT)(?: \d+)? is locked \((?P<lock>[\w-]+)\)`,
		cause:   "The guest is locked by a `${lock}` task in Proxmox, which is still running or has crashed.",
		remedy:  unlock,
	},
	{
		pattern: `can't lock file '[^']*/(?:lock|pve-config)-(?P<vmid>\d+)\.(?:conf|lock)'|` +
			`waiting for (?:VM|container) "?(?P<vmid>\d+)"? configuration to become unlocked`,
		cause:  "Guest ${vmid} is locked by another task in Proxmox, and the provider gave up waiting.",
		remedy: unlock + " " + oneAtATime,
	},
	{
		pattern: `can't lock file '(?P<file>[^']*)'|cfs-lock '(?P<file>[^']*)' error: got lock request timeout`,
		cause: "Another task in Proxmox held the lock `${file}` for too long. " +
			"Tasks on one storage wait for each other.",
		remedy: oneAtATime + " Otherwise, wait for the other task to end, and try again.",
	},
	{
		pattern: `vm locked, could not obtain config`,
		cause:   "The guest is locked by a task in Proxmox, often its own clone, and the provider gave up waiting.",
		remedy:  unlock + " " + oneAtATime,
	},
	{
		pattern: `timeout while waiting for the QEMU agent|` +
			`QEMU guest agent is not running|QEMU Guest Agent is enabled but`,
		cause: "The QEMU guest agent is turned on for the VM, but the agent did not answer in time.",
		remedy: "Install and start `qemu-guest-agent` in the template or through cloud-init, " +
			"and check on the console that the VM boots. Or turn the agent off in the code. " +
			"If the next plan shows a healthy VM as tainted, comment `/untaint ${address}` to keep it.",
	},
	{
		pattern: `unable to authenticate user .* over SSH|failed to open SSH client.*unable to authenticate`,
		cause: "The provider could not log in to the node over SSH. " +
			"It needs SSH to upload snippets and to import disks, and an API token does not work for SSH.",
		remedy: "Give the provider an `ssh` block with a user and a key, " +
			"or put `PROXMOX_VE_SSH_USERNAME` and `PROXMOX_VE_SSH_PRIVATE_KEY` in the repository's `apply_env`. " +
			"The node must accept that key.",
	},
	{
		pattern: `failed to open SSH client.*dial tcp (?P<node>\S+?): `,
		cause: "The provider could not reach the node over SSH at `${node}`. " +
			"It needs SSH to upload snippets and to import disks, and asks the cluster for the node's address.",
		remedy: "Allow planwarden's host to reach that address, " +
			"or set another address in a `node` block inside the provider's `ssh` block.",
	},
	{
		pattern: `(?:datastore|storage) ["'](?P<storage>[^"']+)["'] ` +
			`does not support content[ -]type ["'](?P<content>[^"']+)["']`,
		cause: "The storage `${storage}` does not allow content of the type `${content}`.",
		remedy: "Add that type to the storage's content under Datacenter, Storage, " +
			"or choose a storage that allows it. " +
			"Snippets need a file-based storage, such as a directory, NFS or CephFS.",
	},
	{
		pattern: `unable to create (?:VM|CT) (?P<vmid>\d+)(?:: config file| - (?:VM|CT) \d+) already exists`,
		cause:   vmidInUse,
		remedy:  freeVMID,
	},
	{
		pattern: `vmId: (?P<vmid>\d+) already in use`,
		cause:   vmidInUse,
		remedy: freeVMID + " Do not set `force_create`, although the error suggests it: " +
			"that stops the existing guest and overwrites it.",
	},
	{
		pattern: `can't remove (?P<kind>VM|CT) (?P<vmid>\d+) - protection mode enabled`,
		cause: "${kind} ${vmid} is protected against deletion. " +
			"It still exists, but the provider shut it down first, and it stays off.",
		remedy: "Start it again if it should run. " + unprotect,
	},
	{
		pattern: `cannot delete guest because it is protected`,
		cause:   "The guest is protected against deletion. It was not touched.",
		remedy:  unprotect,
	},
	{
		pattern: `Cannot shrink (?P<volume>\S+) in VM (?P<vmid>\d+)`,
		cause: "The code asks for a smaller disk than `${volume}` of VM ${vmid}, " +
			"and Proxmox cannot shrink a disk. Someone may have enlarged it in the GUI. Its data is untouched.",
		remedy: useRealSize,
	},
	{
		pattern: `has to be greater than the current disk|(?i:disk resize failure).*(?:lower|smaller) than`,
		cause: "The code asks for a smaller disk than the guest or its template has, " +
			"and Proxmox cannot shrink a disk.",
		remedy: useRealSize,
	},
	{
		pattern: `cannot delete boot disk`,
		cause:   "A disk that the code removes is still in the VM's boot order.",
		remedy:  "Keep the disk, or remove it from `boot_order` first.",
	},
	{
		pattern: `guest needs to be rebooted and`,
		cause:   "The change needs a reboot, which `automatic_reboot = false` forbids.",
		remedy:  "Reboot the guest yourself at a good time, or set `automatic_reboot = true`.",
	},
	{
		pattern: `(?i)(?:clone failed|TASK ERROR|exit code|lvcreate|zfs error|rbd error|qemu-img).*` +
			`(?:disk quota exceeded|no space left on device|out of space|insufficient free space)`,
		cause: "The Proxmox storage has no room for the disk: it is full, or its quota is used up.",
		remedy: "Free space there, raise its quota, or choose another storage. " +
			"If this was a replace, first check whether the old guest is already destroyed: " +
			"a new guest will not have its data.",
	},
	{
		pattern: `x509: certificate signed by unknown authority`,
		cause: "The server's certificate is signed by a certificate authority (CA) that planwarden's host does " +
			"not trust. By default, Proxmox uses its own CA.",
		remedy: "Ask planwarden's operator to add that CA's certificate to `ca_file`. " +
			"The cluster's CA certificate is `/etc/pve/pve-root-ca.pem` on a node. Leave TLS verification on.",
	},
	{
		pattern: `no file exists at "(?P<file>[^"]+)"; this function works only|` +
			`Call to function "file\w+" failed: open (?P<file>[^:]+): no such file or directory`,
		cause: "The code reads `${file}`, which does not exist where planwarden runs it. " +
			"The checkout has only what is in git, and `~` is not your home folder.",
		remedy: "If the file belongs in the repository, commit it or correct the path. " +
			"Otherwise, ask planwarden's operator to add it to the repository's `files`, " +
			"which copies a file into the checkout or under `~/`.",
	},
	{
		pattern: `^execution halted`,
		cause: "OpenTofu or Terraform was told to stop, by `/cancel`, a time limit or a signal. " +
			"It finished the steps that had begun, and started no others.",
		remedy: "The next plan shows the remaining changes. Read it, and then apply it.",
	},
	// This comes last, because an earlier entry may know the task's own error.
	{
		pattern: `task "(?P<task>UPID:(?P<node>[^:"]+):[^"]*)" failed to complete with exit code:`,
		cause:   "A task that the provider started on the node `${node}` failed. Proxmox gives its reason below.",
		remedy:  "Read the whole log in that node's task history, or there with `pvenode task log '${task}'`.",
	},
}
