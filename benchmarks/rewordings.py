"""HDFS after other releases than the pack's. The wordings are model-written, each in a style of its own."""

import re

import common
from inputs import written
from packs import PACKS

from vobert_workers.pipeline.evaluation.evaluate import evaluate
from vobert_workers.pipeline.evaluation.labels import Labels

STYLES = (
    "a word changed",
    "paraphrased",
    "as keys and values",
    "terse",
    "other words",
    "other classes",
    "in German",
    "rewritten",
)

# The ten commonest messages, and their wording in each style.
WORDINGS = {
    r"Receiving block (\S+) src: (\S+) dest: (\S+)": (
        "Receiving replica {0} src: {1} dest: {2}",
        "Incoming transfer of {0} has begun, from {1} to {2}",
        "event=block_receive_start block={0} src={1} dest={2}",
        "recv {0} {1} -> {2}",
        "Accepting write of {0} from {1} at {2}",
        "DataXceiver: opening stream for {0} (remote {1}, local {2})",
        "Empfange Block {0} von {1} nach {2}",
        "[ingest] {0} streaming in, peer {1}, self {2}",
    ),
    r"BLOCK\* NameSystem.addStoredBlock: blockMap updated: (\S+) is added to (\S+) size (\d+)": (
        "BLOCK* BlockManager.addStoredBlock: blockMap updated: {0} is added to {1} size {2}",
        "Recorded that {0} now holds a stored copy of block {1} ({2} bytes) in the block map",
        "event=stored_block_added node={0} block={1} size={2}",
        "blockMap += {0} {1} size {2}",
        "Replica of {1} registered on {0}, length {2}",
        "BlockMap: storage {0} reported {1} with length {2}",
        "Block {1} auf {0} eingetragen, Groesse {2}",
        "[catalog] {1} now lives on {0} ({2} B)",
    ),
    r"PacketResponder (\d+) for block (\S+) terminating": (
        "PacketResponder {0} for block {1} exiting",
        "The packet responder {0} of {1} has finished and will stop",
        "event=packet_responder_terminate responder={0} block={1}",
        "responder {0} {1} done",
        "Ack thread {0} for {1} ended",
        "PacketResponder: {1}, type=LAST_IN_PIPELINE, downstreams={0} terminating",
        "PacketResponder {0} fuer Block {1} wird beendet",
        "[pipeline] closing responder {0} for {1}",
    ),
    r"Received block (\S+) of size (\d+) from (\S+)": (
        "Received replica {0} of size {1} from {2}",
        "Got all {1} bytes of block {0} from {2}",
        "event=block_received block={0} size={1} from={2}",
        "received {0} {1} bytes {2}",
        "Write of {0} complete: {1} bytes came from {2}",
        "src: {2}, bytes: {1}, op: HDFS_WRITE, blockid: {0}",
        "Block {0} mit {1} Bytes von {2} empfangen",
        "[ingest] {0} landed, {1} B from {2}",
    ),
    r"Deleting block (\S+) file (\S+)": (
        "Deleted block {0} file {1}",
        "Erasing the file {1}, which held block {0}",
        "event=block_file_delete block={0} file={1}",
        "rm {0} {1}",
        "Purged replica {0} at {1}",
        "Scheduling {0} replica for deletion, file {1}",
        "Loesche Block {0} Datei {1}",
        "[gc] unlinking {1} for {0}",
    ),
    r"BLOCK\* NameSystem.delete: (\S+) is added to invalidSet of (\S+)": (
        "BLOCK* BlockManager.delete: {0} is added to invalidSet of {1}",
        "Block {0} is marked for invalidation on {1} after a delete",
        "event=added_to_invalid_set block={0} node={1}",
        "invalidate {0} on {1}",
        "Queued {0} for removal from {1}",
        "BLOCK* InvalidateBlocks: add {0} to {1}",
        "Block {0} auf {1} zum Loeschen vorgemerkt",
        "[gc] {0} no longer needed on {1}",
    ),
    r"BLOCK\* NameSystem.allocateBlock: (\S+) (\S+)": (
        "BLOCK* BlockManager.allocateBlock: {0} {1}",
        "The name system has allocated a new block {1} for {0}",
        "event=block_allocate path={0} block={1}",
        "alloc {1} {0}",
        "Reserved {1} for the file {0}",
        "BLOCK* allocate {1}, replicas pending for {0}",
        "Neuer Block {1} fuer {0} angelegt",
        "[catalog] new id {1} assigned to {0}",
    ),
    r"(\S+) Served block (\S+) to (\S+)": (
        "{0} Sent block {1} to {2}",
        "Client {2} has read block {1} from {0}",
        "event=block_served node={0} block={1} client={2}",
        "{0} served {1} {2}",
        "{0} streamed {1} to the reader at {2}",
        "src: {0}, dest: {2}, op: HDFS_READ, blockid: {1}",
        "{0} hat Block {1} an {2} geliefert",
        "[read] {0} handed {1} to {2}",
    ),
    r"(\S+):Got exception while serving (\S+) to (\S+)": (
        "{0}:Got exception while sending {1} to {2}",
        "An exception occurred on {0} as it was serving block {1} to {2}",
        "event=serve_exception node={0} block={1} client={2}",
        "{0} exception serving {1} {2}",
        "{0}: error while streaming {1} to {2}",
        "{0}: Ignoring exception while serving {1} to {2}",
        "{0}: Ausnahme beim Liefern von {1} an {2}",
        "[read] {0} could not finish sending {1} to {2}",
    ),
    r"Verification succeeded for (\S+)": (
        "Verification completed for {0}",
        "Block {0} was verified and is intact",
        "event=verification_ok block={0}",
        "verified {0}",
        "Checksum of {0} is correct",
        "VolumeScanner: scanned {0} without errors",
        "Pruefung von {0} erfolgreich",
        "[scan] {0} looks fine",
    ),
}


def reworded(log, style):
    for line in log.read_text(encoding="utf-8").splitlines():
        header, message = line.split(": ", 1)
        for pattern, wordings in WORDINGS.items():
            if match := re.fullmatch(pattern, message):
                message = wordings[style].format(*match.groups())
        yield f"{header}: {message}\n"


def run(folder, workshop, _saved):
    pack, scores = PACKS[0], []
    (model, config), labels = pack.open(folder, workshop), Labels.read(folder / pack.labels)
    for style in range(len(STYLES)):
        log = written(workshop.folder / "reworded.log", reworded(folder / pack.test, style))
        row = evaluate([log], model, config, labels, prevalence=pack.prevalence)[0]
        scores.append(f"{row['f1']:.3f}")
    common.print_table(["HDFS reworded", *STYLES], [["F1", *scores]])
